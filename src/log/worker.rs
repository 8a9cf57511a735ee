//! One thread of a scan: takes blocks, parses their records and hands the rows on.

use std::borrow::Cow;
use std::iter::once;

use indicatif::ProgressBar;

use super::blocks::{Block, Record, Syntax, TextStream};
use super::charset::Charset;
use super::counts::{Place, ReadCounts};
use super::input::Input;
use super::parquet::{self, RowGroup};
use super::queue::{Job, Queue};
use super::row::{LogRow, Whole};
use super::selection::Selection;
use super::unpack::{self, Content};
use super::{LogReader, Visitor, json};
use crate::error::{Error, Result};
use crate::expr::Cells;

pub struct Worker<'a, V> {
    log: &'a LogReader,
    progress: &'a ProgressBar,
    pub visitor: V,
    pub counts: ReadCounts,
    /// The row in hand.
    pub place: Place,
}

impl<'a, V: Visitor> Worker<'a, V> {
    pub fn new(log: &'a LogReader, progress: &'a ProgressBar, visitor: V) -> Self {
        Self {
            log,
            progress,
            visitor,
            counts: ReadCounts::default(),
            place: Place {
                file: "".into(),
                line: 0,
            },
        }
    }

    pub fn run(&mut self, queue: &Queue) -> Result<()> {
        let mut block = Block::default();
        while let Some((job, lease)) = queue.take() {
            match job {
                Job::Open(input) => {
                    let jobs = self.open(&input).map_err(|error| error.at(&input.name))?;
                    lease.put_back(jobs.into_iter());
                }
                Job::Read(mut stream) => {
                    self.place.file = stream.name.clone();
                    // Behind any row of this file that another thread may fail on.
                    self.place.line = u64::MAX;
                    stream.next_block(&mut block)?;
                    if !block.records.is_empty() {
                        let (syntax, charset) = (stream.syntax.clone(), stream.charset);
                        lease.put_back(once(Job::Read(stream)));
                        self.read_block(&block, &syntax, charset)?;
                    }
                }
                Job::Decode(group) => {
                    drop(lease);
                    self.read_group(&group)?;
                }
            }
            if self.visitor.has_enough() {
                queue.stop();
            }
        }
        Ok(())
    }

    fn open(&mut self, input: &Input) -> Result<Vec<Job>> {
        let name = input.name.clone();
        self.place.file = name.clone();
        match unpack::open(input, self.progress)? {
            Content::Parquet(location) => {
                let groups = parquet::row_groups(name, location)?;
                Ok(groups.into_iter().map(Job::Decode).collect())
            }
            Content::Text(reader) => {
                let (names, size) = (&self.log.field_names, self.log.block_bytes);
                let stream = TextStream::start(name, reader, names, size, &mut self.counts)?;
                Ok(vec![Job::Read(Box::new(stream))])
            }
        }
    }

    fn read_block(&mut self, block: &Block, syntax: &Syntax, charset: Charset) -> Result<()> {
        let wanted = self.visitor.wanted();
        for record in &block.records {
            self.place.line = record.line;
            let outcome = match charset.decode(&block.bytes[record.range.clone()]) {
                Ok(text) => {
                    if matches!(text, Cow::Owned(_)) {
                        let what = "not UTF-8, so read as Windows-1252";
                        self.counts.note(&self.place, what);
                    }
                    self.read_record(&text, record, syntax, &wanted)
                }
                Err(cause) => Err(cause),
            };
            match outcome {
                Ok(visited) => visited?,
                Err(_) if record.open_ended => {
                    let what = "the last row is unfinished, and was skipped";
                    self.counts.note(&self.place, what);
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
        record: &Record,
        syntax: &Syntax,
        wanted: &Selection,
    ) -> Result<Result<()>, String> {
        match syntax {
            Syntax::Json(_) => {
                let parsed = json::parse(text, wanted)?;
                if !parsed.fields.is_object() && self.log.preset.is_none() {
                    return Err("it is JSON, but not an object".to_owned());
                }
                if parsed.had_lone_surrogate {
                    let what = "text cut inside a character now has U+FFFD in its place";
                    self.counts.note(&self.place, what);
                }
                let whole = Whole::Json(&parsed.json);
                Ok(self.deliver(&parsed.fields, Cells::Typed, record.number, whole))
            }
            Syntax::Table(table) => {
                let fields = table.parse(text, wanted)?;
                let whole = Whole::Table(table, text);
                Ok(self.deliver(&fields, table.cells, record.number, whole))
            }
        }
    }

    fn read_group(&mut self, group: &RowGroup) -> Result<()> {
        self.place.file = group.file.name.clone();
        group.scan(&self.visitor.wanted(), |index, fields| {
            let number = group.offset + index as u64 + 1;
            self.place.line = number;
            if self.visitor.has_enough() {
                return Ok(());
            }
            self.deliver(&fields, Cells::Typed, number, Whole::Parquet(group, index))
        })?;
        self.progress.inc(group.unread_bytes());
        Ok(())
    }

    fn deliver(
        &mut self,
        fields: &serde_json::Value,
        cells: Cells,
        number: u64,
        whole: Whole,
    ) -> Result<()> {
        let row = LogRow {
            fields,
            cells,
            place: &self.place,
            number,
            part: 0,
            left_out: None,
            whole,
        };
        self.counts.read += 1;
        let visited = self.visitor.visit(&row, &mut self.counts);
        visited.map_err(|error: Error| error.at(&self.place))
    }
}
