//! Works out a table's delimiter, header and way with numbers from its first rows.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Table;
use super::dialect::{Dialect, Split};
use crate::expr::Cells;
use crate::ingest::charset::Charset;
use crate::util::error::{Error, Result};

const ROWS_SEEN: usize = 500;
const MAX_TITLE_ROWS: usize = 30;
const MAX_NAME_BYTES: usize = 200;

pub struct TableStart {
    pub table: Table,
    /// The header's bytes; the rows follow.
    pub header: Range<usize>,
    pub has_title: bool,
}

struct Line {
    range: Range<usize>,
    cells: Vec<String>,
}

/// How likely a line is to be the header. The fields are in order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HeaderScore {
    names_in_config: usize,
    has_columns: bool,
    /// Less the lines of another width, since a wrong dialect cuts rows into many, of which some fit by chance.
    rows_of_its_width: isize,
    width: usize,
    earliest: Reverse<usize>,
}

impl Table {
    /// `whole` says that `head` is all of the file. `names` are the fields that the config reads.
    pub fn sniff(
        head: &[u8],
        whole: bool,
        charset: Charset,
        names: &[String],
    ) -> Result<TableStart> {
        let loose_names: Vec<String> = names.iter().map(|name| loose_name(name)).collect();
        let parses = dialects().map(|dialect| (dialect, read_lines(head, whole, dialect, charset)));
        let candidates = parses.iter().flat_map(|(dialect, lines)| {
            (0..lines.len().min(MAX_TITLE_ROWS)).map(move |at| (*dialect, lines, at))
        });
        // `min_by_key` keeps the first of equals, and so the commonest dialect.
        let best = candidates
            .filter(|(_, lines, at)| could_be_header(&lines[*at].cells))
            .min_by_key(|(_, lines, at)| Reverse(weigh(lines, *at, &loose_names)));
        let Some((mut dialect, lines, at)) = best.filter(|_| !head.starts_with(&[0])) else {
            return Err(Error::input(
                "this is not JSON, Parquet, or CSV under a line of column names",
            ));
        };
        let header = &lines[at];
        let header_line = head[header.range.clone()].trim_ascii_end();
        dialect.spaced = is_spaced(header_line, dialect.delimiter);
        Ok(TableStart {
            table: Self {
                dialect,
                columns: name_columns(&header.cells, names)?,
                header_line: header_line.to_vec(),
                cells: number_style(&lines[at + 1..], dialect.delimiter),
            },
            header: header.range.clone(),
            has_title: lines[..at]
                .iter()
                .any(|line| !line.cells[0].starts_with("sep=")),
        })
    }
}

fn dialects() -> [Dialect; 5] {
    [
        (b',', true),
        (b'\t', true),
        (b'\t', false),
        (b';', true),
        (b'|', true),
    ]
    .map(|(delimiter, quoting)| Dialect {
        delimiter,
        quoting,
        spaced: delimiter != b'\t',
    })
}

/// The first lines that hold anything. One with a broken quote has a single, empty cell.
fn read_lines(head: &[u8], whole: bool, dialect: Dialect, charset: Charset) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut at = 0;
    while at < head.len() && lines.len() < ROWS_SEEN {
        let split = dialect.split(&head[at..], whole, |_| {});
        let (Split::Row(length) | Split::BadQuote(length)) = split else {
            break;
        };
        let range = at..at + length;
        at += length;
        let mut cells = Vec::new();
        if let (Split::Row(_), Ok(text)) = (split, charset.decode(&head[range.clone()])) {
            dialect.split(text.as_bytes(), true, |cell| {
                cells.push(cell.text(&text).trim().to_owned());
            });
            if cells.iter().all(String::is_empty) {
                continue;
            }
        } else {
            cells.push(String::new());
        }
        lines.push(Line { range, cells });
    }
    lines
}

fn could_be_header(cells: &[String]) -> bool {
    let is_data = |cell: &String| {
        cell.len() > MAX_NAME_BYTES || cell.starts_with(['{', '[']) || cell.contains('\0')
    };
    let is_name = |cell: &String| cell.chars().any(char::is_alphabetic);
    cells.iter().any(is_name) && !cells.iter().any(is_data)
}

fn weigh(lines: &[Line], at: usize, loose_names: &[String]) -> HeaderScore {
    let cells = &lines[at].cells;
    let later = &lines[at + 1..];
    let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
    let most_filled = later
        .iter()
        .take(MAX_TITLE_ROWS)
        .map(|line| filled(&line.cells));
    let in_config = |cell: &&String| loose_names.contains(&loose_name(cell));
    let same_width = |line: &&Line| line.cells.len() == cells.len();
    // A spreadsheet pads its title with empty cells. pandas leaves only the first name empty.
    let is_title = cells.last().is_some_and(String::is_empty)
        && 2 * filled(cells) <= most_filled.max().unwrap_or(0);
    HeaderScore {
        names_in_config: cells.iter().filter(in_config).count(),
        has_columns: cells.len() > 1 && !is_title,
        rows_of_its_width: later.iter().filter(same_width).count() as isize
            - lines.iter().filter(|it| !same_width(it)).count() as isize,
        width: cells.len(),
        earliest: Reverse(at),
    }
}

fn is_spaced(header: &[u8], delimiter: u8) -> bool {
    let mut after = header.split(|byte| *byte == delimiter).skip(1).peekable();
    let padded_all_round = header.starts_with(b" ");
    after.peek().is_some() && !padded_all_round && after.all(|name| name.starts_with(b" "))
}

/// A name without its case, spaces and punctuation: `Request ID` is `request_id`.
pub fn loose_name(name: &str) -> String {
    let letters = name.chars().filter(|letter| letter.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// Each column takes the config's spelling of its name, where that can mean no other column.
fn name_columns(header: &[String], names: &[String]) -> Result<Vec<String>> {
    let mut columns = header.to_vec();
    for name in names {
        let exact = header.iter().filter(|cell| *cell == name).count();
        let loose = loose_name(name);
        let alike: Vec<usize> = (0..header.len())
            .filter(|at| !loose.is_empty() && loose_name(&header[*at]) == loose)
            .filter(|at| exact > 0 || !names.contains(&header[*at]))
            .collect();
        match alike[..] {
            _ if exact == 1 => {}
            [] => {}
            [at] => columns[at].clone_from(name),
            [first, second, ..] => {
                return Err(Error::input(format!(
                    "`row.{name}` could be column {} (`{}`) or {} (`{}`); rename one of them",
                    first + 1,
                    header[first],
                    second + 1,
                    header[second]
                )));
            }
        }
    }
    for at in 1..columns.len() {
        if !columns[at].is_empty() && columns[..at].contains(&columns[at]) {
            columns[at] = format!("{}_{}", columns[at], at + 1);
        }
    }
    Ok(columns)
}

/// `1,234` alone decides nothing, except beside semicolons, which spreadsheets use just because
/// the comma is taken.
fn number_style(rows: &[Line], delimiter: u8) -> Cells {
    static SPELLINGS: LazyLock<[Option<Regex>; 2]> = LazyLock::new(|| {
        let fraction = r"(0MARK\d+|\d+MARK(\d{1,2}|\d{4,})|\d{4,}MARK\d+)";
        [",", r"\."].map(|mark| Regex::new(&format!("^-?{}$", fraction.replace("MARK", mark))).ok())
    });
    let [commas, points] = SPELLINGS.each_ref().map(|spelling| {
        let cells = rows.iter().flat_map(|row| &row.cells);
        let matches = |cell: &&String| spelling.as_ref().is_some_and(|form| form.is_match(cell));
        cells.filter(matches).count()
    });
    if commas > points || (delimiter == b';' && points == 0) {
        Cells::DecimalComma
    } else {
        Cells::Text
    }
}
