//! A document as GitHub-flavoured Markdown.

use super::chart::{GateRow, Plot};
use super::document::{Block, Document, Line, code_spans};
use super::markup::tag;
use super::results::verdict_heading;
use super::table::Table;
use crate::util::text::{joined, one_line, printable};

/// `chart_path` gives the file of the document's nth chart.
pub fn render(document: &Document, chart_path: &dyn Fn(usize) -> String) -> String {
    let mut chart_paths = (0..).map(chart_path);
    let mut render = |each| block(each, &mut chart_paths);
    let parts = document
        .blocks
        .chunk_by(|_, next| !matches!(next, Block::Fold(_)));
    joined(parts, "\n\n", |blocks| {
        let end = if matches!(blocks[0], Block::Fold(_)) {
            "\n\n</details>"
        } else {
            ""
        };
        joined(blocks, "\n\n", &mut render) + end
    }) + "\n"
}

fn block(block: &Block, chart_paths: &mut impl Iterator<Item = String>) -> String {
    match block {
        Block::Chart(chart) => {
            let path = chart_paths.next().unwrap_or_default();
            match &chart.plot {
                // A reader who gets only the text needs the gates most of all.
                Plot::Gates(rows) => format!(
                    "{}\n\n![{}]({path})",
                    table(&GateRow::table(rows)),
                    escape(&chart.title)
                ),
                _ => format!("![{}]({path})", escape(&chart.title)),
            }
        }
        Block::Fold(title) => format!("<details>\n{}", tag("summary").text(one_line(title))),
        Block::Verdict(verdict, headline) => {
            format!("# {}", escape(&verdict_heading(*verdict, headline)))
        }
        Block::Heading(level, title) => format!("{} {}", "#".repeat(*level), escape(title)),
        Block::Paragraph(text) => line(text),
        Block::Bullets(lines) => joined(lines, "\n", |text| format!("- {}", line(text))),
        Block::Code(text) => verbatim(text),
        Block::Table(content) => table(content),
        Block::Case(case) => {
            let answers = joined(&case.answers, "\n", |(who, text)| format!("{who}: {text}"));
            [line(&case.title), verbatim(&case.input), verbatim(&answers)].join("\n\n")
        }
    }
}

fn verbatim(text: &str) -> String {
    let runs = text.split(|letter| letter != '`');
    let fence = "`".repeat(runs.map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{}\n{fence}", printable(text.trim_end()))
}

fn line(line: &Line) -> String {
    match &line.lead {
        Some(lead) => format!("**{}** {}", prose(lead), prose(&line.text))
            .trim_end()
            .to_owned(),
        None => without_block_marker(prose(&line.text)),
    }
}

fn prose(text: &str) -> String {
    let piece = |(text, is_code): (&str, bool)| {
        if is_code {
            format!("`{text}`")
        } else {
            escape_spaced(text)
        }
    };
    code_spans(one_line(text).trim()).map(piece).collect()
}

fn table(table: &Table) -> String {
    let row = |cells: &Vec<String>| format!("| {} |", joined(cells, " | ", |cell| escape(cell)));
    let words = "---|".repeat(table.text_columns);
    let figures = "--:|".repeat(table.header.len() - table.text_columns);
    let rows = joined(&table.rows, "\n", row);
    format!("{}\n|{words}{figures}\n{rows}", row(&table.header))
}

/// Text that stays text on one line, escaped only where it must be, so that the source reads well.
fn escape(text: &str) -> String {
    escape_spaced(&one_line(text.trim()))
}

fn escape_spaced(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let mut escaped = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let (before, after) = (&letters[..index], &letters[index + 1..]);
        let in_word =
            |neighbour: Option<&char>| neighbour.is_some_and(|letter| letter.is_alphanumeric());
        let is_markup = match letter {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => true,
            '<' | '&' => after.first() != Some(&' '),
            '_' => !(in_word(before.last()) && in_word(after.first())),
            // Bare addresses would become links.
            ':' => after.starts_with(&['/', '/']),
            '.' => before.ends_with(&['w', 'w', 'w']),
            _ => false,
        };
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(*letter);
    }
    escaped
}

/// Keeps a line's start from opening a list or a quotation.
fn without_block_marker(mut text: String) -> String {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let opens = match text.as_bytes()[digits..] {
        [b'-' | b'+' | b'>', ..] => digits == 0,
        [b'.' | b')'] | [b'.' | b')', b' ', ..] => digits > 0,
        _ => false,
    };
    if opens {
        text.insert(digits, '\\');
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, TagEnd};

    use super::*;

    /// The text of each paragraph, cell and code block, and a mark for anything that is markup.
    fn parsed(markdown: &str) -> Vec<String> {
        let mut texts = vec![String::new()];
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        for event in Parser::new_ext(markdown, options) {
            match event {
                Event::Text(text) => texts.last_mut().unwrap().push_str(&text),
                Event::End(TagEnd::Paragraph | TagEnd::TableCell | TagEnd::CodeBlock) => {
                    texts.push(String::new())
                }
                Event::End(TagEnd::Table | TagEnd::TableHead | TagEnd::TableRow)
                | Event::Start(_) => {}
                other => texts.push(format!("markup: {other:?}")),
            }
        }
        texts
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]
        #[test]
        fn any_text_parses_back_as_that_text(raw in r"([-+*_`~#|<>&!$\\\[\]().:= a1é\n]|<b>|&amp;|```|1\. ){1,12}") {
            let text = raw.trim().replace('\n', " ");
            prop_assume!(!text.is_empty());
            let mut document = Document::default();
            document.paragraph(raw.as_str());
            let mut table = Table::new(1, ["head"]);
            table.row([raw.clone()]);
            document.table(table);
            let markdown = render(&document, &|_| String::new()) + "\n" + &verbatim(&raw);
            let expected = [text.clone(), "head".into(), text, format!("{}\n", raw.trim_end()), String::new()];
            prop_assert_eq!(parsed(&markdown), expected);
        }
    }
}
