//! One thread of a scan: takes blocks, parses their records and hands the rows on.

use std::borrow::Cow;
use std::iter::once;
use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::Value;

use super::block::Block;
use super::charset::Charset;
use super::counts::{Place, ReadCounts};
use super::groups::{CallPart, Groups};
use super::input::Input;
use super::parquet::{self, RowGroup};
use super::presets::{self, Call, Piece};
use super::queue::{Queue, Step};
use super::row::{LogRow, Whole};
use super::selection::Selection;
use super::text_stream::{Syntax, TextStream};
use super::unpack::{self, Content};
use super::{LogReader, Preset, Visitor, json};

use crate::util::error::Result;
use crate::util::secrets;

const WAS_WINDOWS_1252: &str = "not UTF-8, so read as Windows-1252";
const WAS_CUT: &str = "text cut inside a character now has U+FFFD in its place";

pub struct Worker<'a> {
    log: &'a LogReader,
    progress: &'a ProgressBar,
    groups: &'a Groups,
    records: u64,
    parser: json::Parser,
    visitor: &'a mut dyn Visitor,
    pub counts: ReadCounts,
    /// Where the row in hand starts.
    pub place: Place,
    /// Its record's number in the file, and its own in the record.
    numbers: (u64, usize),
}

impl<'a> Worker<'a> {
    pub fn new(
        log: &'a LogReader,
        progress: &'a ProgressBar,
        groups: &'a Groups,
        visitor: &'a mut dyn Visitor,
    ) -> Self {
        Self {
            log,
            progress,
            groups,
            records: 0,
            parser: json::Parser::default(),
            visitor,
            counts: ReadCounts::default(),
            place: Place::default(),
            numbers: (0, 0),
        }
    }

    pub fn run(&mut self, queue: &Queue) -> Result<()> {
        let mut block = Block::default();
        while let Some((step, lease)) = queue.take() {
            match step {
                Step::Open(input) => {
                    let steps = self.open(&input).map_err(|error| error.at(&input.name))?;
                    lease.put_back(steps.into_iter());
                }
                Step::Read(mut stream) => {
                    self.place.file = stream.name.clone();
                    // Behind any row of this file that another thread may fail on.
                    self.place.line = u64::MAX;
                    stream.next_block(&mut block)?;
                    if !block.records.is_empty() {
                        let (syntax, charset) = (stream.syntax.clone(), stream.charset);
                        lease.put_back(once(Step::Read(stream)));
                        self.read_block(&block, &syntax, charset)?;
                    }
                }
                Step::Decode(group) => {
                    drop(lease);
                    self.read_group(&group)?;
                }
            }
            if self.has_enough() {
                queue.stop();
            }
        }
        Ok(())
    }

    fn open(&mut self, input: &Input) -> Result<Vec<Step>> {
        let name = input.name.clone();
        self.place.file = name.clone();
        let (reader, charset) = match unpack::open(input, self.progress)? {
            Content::Text(reader) => (reader, None),
            Content::Transcoded(reader) => (reader, Some(Charset::Utf16)),
            Content::Parquet(location) => {
                let groups = parquet::row_groups(name, location)?;
                return Ok(groups.into_iter().map(Step::Decode).collect());
            }
        };
        let (names, size) = (&self.log.field_names, self.log.block_bytes);
        let mut stream = TextStream::start(name, reader, names, size, &mut self.counts)?;
        stream.charset = charset.unwrap_or(stream.charset);
        Ok(vec![Step::Read(Box::new(stream))])
    }

    fn read_block(&mut self, block: &Block, syntax: &Syntax, charset: Charset) -> Result<()> {
        let wanted = self.wanted();
        let mut fields = Value::Null;
        for record in &block.records {
            (self.place.line, self.numbers) = (record.line, (record.number, 0));
            let text = charset.decode(&block.bytes[record.range.clone()]);
            match &text {
                Ok(Cow::Owned(_)) => self.counts.note(&self.place, WAS_WINDOWS_1252),
                Ok(text) if charset == Charset::Utf16 && text.contains('\u{fffd}') => {
                    self.counts.note(&self.place, WAS_CUT)
                }
                _ => {}
            }
            let outcome =
                text.and_then(|text| self.read_record(&text, syntax, &wanted, &mut fields));
            match outcome {
                Ok(visited) => visited?,
                Err(_) if record.open_ended => {
                    let what = "the last row is unfinished, and was skipped";
                    self.counts.note(&self.place, what);
                    self.counts.unfinished += 1;
                }
                Err(cause) => self.counts.count_unreadable(&self.place, cause),
            }
        }
        Ok(())
    }

    /// The outer error says why the record is unreadable; the inner one is the visitor's.
    fn read_record(
        &mut self,
        text: &str,
        syntax: &Syntax,
        wanted: &Selection,
        fields: &mut Value,
    ) -> Result<Result<()>, String> {
        match syntax {
            Syntax::Json(_) => {
                let parsed = self.parser.parse(text, wanted, fields)?;
                if !fields.is_object() && !self.log.allows_lists() {
                    return Err("it is JSON, but not an object".to_owned());
                }
                if parsed.had_lone_surrogate {
                    self.counts.note(&self.place, WAS_CUT);
                }
                Ok(self.deliver(fields, Whole::Json(&parsed.json)))
            }
            Syntax::Table(table) => {
                table.parse(text, wanted, fields)?;
                Ok(self.deliver(fields, Whole::Table(table, text)))
            }
        }
    }

    fn read_group(&mut self, group: &RowGroup) -> Result<()> {
        self.place.file = group.file.name.clone();
        group.scan(&self.wanted(), |index, fields| {
            self.place.line = group.offset + index as u64 + 1;
            self.numbers = (self.place.line, 0);
            if self.has_enough() {
                return Ok(());
            }
            self.deliver(fields, Whole::Parquet(group, index))
        })?;
        self.progress.inc(group.unread_bytes());
        Ok(())
    }

    fn deliver(&mut self, fields: &mut Value, whole: Whole) -> Result<()> {
        self.records += 1;
        let Some(preset) = self.log.preset else {
            return self.visit(fields, None, None, whole);
        };
        let pieces = presets::split(preset, fields.take()).unwrap_or_else(|cause| {
            self.counts.count_unreadable(&self.place, cause);
            Vec::new()
        });
        self.records += pieces.len().saturating_sub(1) as u64;
        for (part, piece) in pieces.into_iter().enumerate() {
            self.numbers.1 = part;
            match piece {
                Piece::Call(call) => self.visit_call(*call)?,
                Piece::Other => self.counts.other_records += 1,
                Piece::Part { group, value } => {
                    let part = CallPart {
                        place: self.place.clone(),
                        numbers: self.numbers,
                        json: value.to_string(),
                    };
                    self.groups.add(&group, &part)?;
                }
            }
        }
        Ok(())
    }

    /// The second step for a layout that spreads a call over several records.
    pub fn join(&mut self, preset: Preset, parts: &[CallPart]) -> Result<()> {
        let value = |part: &CallPart| serde_json::from_str(&part.json).unwrap_or_default();
        let calls = presets::join(preset, parts.iter().map(value).collect());
        for (at, call) in calls {
            (self.place, self.numbers) = (parts[at].place.clone(), parts[at].numbers);
            self.visit_call(call)?;
        }
        Ok(())
    }

    fn visit_call(&mut self, call: Call) -> Result<()> {
        let row = call.into_row();
        for note in row.notes {
            self.counts.note(&self.place, note);
        }
        self.visit(
            &row.fields,
            row.left_out,
            row.served_by.as_deref(),
            Whole::InFields,
        )
    }

    fn visit(
        &mut self,
        fields: &Value,
        left_out: Option<&'static str>,
        served_by: Option<&str>,
        whole: Whole,
    ) -> Result<()> {
        let mut changed = Cow::Borrowed(fields);
        // A first look may quote any field. A full scan cleans only the rows that it draws.
        if self.log.max_records.is_some() {
            secrets::remove_from_row(changed.to_mut(), &secrets::Needed::default());
        }
        let joined = self.log.joins.iter().try_for_each(|join| {
            let has_match = join.add_to(changed.to_mut(), whole.cells())?;
            self.counts.count_join(&join.name, has_match);
            Ok(())
        });
        let row = LogRow {
            fields: &changed,
            place: &self.place,
            numbers: self.numbers,
            left_out,
            served_by,
            whole,
        };
        self.counts.read += 1;
        let visited = joined.and_then(|()| self.visitor.visit(&row, &mut self.counts));
        visited.map_err(|error| {
            // The message may quote a value, so the console must know this row's keys.
            secrets::remove_from_row(&mut fields.clone(), &secrets::Needed::default())
                .secrets
                .register();
            error.at(&self.place)
        })
    }

    fn wanted(&self) -> Arc<Selection> {
        match self.log.preset {
            Some(_) => Arc::new(Selection::WHOLE),
            None => self.visitor.wanted(),
        }
    }

    pub fn has_enough(&self) -> bool {
        self.log
            .max_records
            .is_some_and(|most| self.records >= most)
    }
}
