//! One thread of a scan: takes blocks, parses their records and hands the rows on.

use std::borrow::Cow;
use std::iter::once;
use std::sync::Arc;

use indicatif::ProgressBar;
use serde_json::Value;

use super::block::Block;
use super::charset::Charset;
use super::counts::{Place, ReadCounts};
use super::groups::{CallPart, Groups, Loose};
use super::input::Input;
use super::parquet::{self, RowGroup};
use super::presets::{self, Piece, Shapes, SpanIds, StandardRow};
use super::queue::{Queue, Step};
use super::row::{LogRow, Whole, default_id};
use super::selection::Selection;
use super::text_stream::{Syntax, TextStream};
use super::unpack::{self, Content};
use super::{LogReader, Preset, Visitor, json};

use crate::util::error::Result;
use crate::util::files::folded;
use crate::util::secrets;

const WAS_WINDOWS_1252: &str = "not UTF-8, so read as Windows-1252";
const WAS_CUT: &str = "text cut inside a character now has U+FFFD in its place";

pub struct Worker<'a> {
    log: &'a LogReader,
    progress: &'a ProgressBar,
    groups: &'a Groups,
    records: u64,
    parser: json::Parser,
    shapes: Option<Shapes>,
    visitor: &'a mut dyn Visitor,
    pub counts: ReadCounts,
    pub spans: SpanIds,
    pub loose: Loose,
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
            shapes: None,
            visitor,
            counts: ReadCounts::default(),
            spans: SpanIds::default(),
            loose: Loose::default(),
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
            if self.has_enough() || self.loose.needs_traces() {
                queue.stop();
            }
        }
        Ok(())
    }

    fn open(&mut self, input: &Input) -> Result<Vec<Step>> {
        let name = input.name.clone();
        self.place.file = name.clone();
        let (reader, charset) = match unpack::open(input, self.progress)? {
            Content::Text(reader) => match self.log.encoding {
                Some(encoding) => (unpack::decoded(reader, encoding), Some(Charset::Transcoded)),
                None => (reader, None),
            },
            Content::Transcoded(reader) => (reader, Some(Charset::Transcoded)),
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
        let wanted = self.wanted(matches!(syntax, Syntax::Json(_)));
        let mut fields = Value::Null;
        self.renew_shapes();
        for record in &block.records {
            (self.place.line, self.numbers) = (record.line, (record.number, 0));
            let text = charset.decode(&block.bytes[record.range.clone()]);
            match &text {
                Ok(Cow::Owned(_)) => self.counts.note(&self.place, WAS_WINDOWS_1252),
                Ok(text) if charset == Charset::Transcoded && text.contains('\u{fffd}') => {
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
                let is_a_batch = self.shapes.is_some() && self.log.presets == [Preset::Otel];
                let Some(spans) = is_a_batch.then(|| presets::single_spans(text)).flatten() else {
                    return self.read_json(text, wanted, fields);
                };
                for span in spans {
                    if let failed @ Err(_) = self.read_json(&span, wanted, fields)? {
                        return Ok(failed);
                    }
                }
                Ok(Ok(()))
            }
            Syntax::Table(table) => {
                table.parse(text, wanted, fields)?;
                Ok(self.deliver(fields, Whole::Table(table, text)))
            }
        }
    }

    fn read_json(
        &mut self,
        text: &str,
        wanted: &Selection,
        fields: &mut Value,
    ) -> Result<Result<()>, String> {
        let mut shapes = self.shapes.take();
        let known = shapes.as_mut().and_then(|it| it.row_of(text));
        let visited = known.map(|row| {
            self.records += 1;
            let preset = self.log.presets[0];
            self.visit_row(row, preset, Whole::Record(preset, text))
                .inspect(|()| self.numbers.1 += 1)
        });
        self.shapes = shapes;
        if let Some(visited) = visited {
            return Ok(visited);
        }
        // A first look parses every field, and only describes them.
        let text = if self.log.max_records.is_some() {
            folded(text)
        } else {
            Cow::Borrowed(text)
        };
        let parsed = self.parser.parse(&text, wanted, fields)?;
        if !fields.is_object() && !self.log.allows_lists() {
            return Err("it is JSON, but not an object".to_owned());
        }
        if parsed.had_lone_surrogate {
            self.counts.note(&self.place, WAS_CUT);
        }
        let whole = match self.log.presets[..] {
            [preset] if !wanted.is_whole() => Whole::Record(preset, &parsed.json),
            _ => Whole::Json(&parsed.json),
        };
        Ok(self.deliver(fields, whole))
    }

    /// What is known of each skeleton holds for one choice of fields.
    fn renew_shapes(&mut self) {
        let wanted = self.visitor.wanted();
        if let [preset] = self.log.presets[..]
            && self.log.records.is_empty()
            && !(preset.is_of_traces() && self.log.by_trace)
            && !self.shapes.as_ref().is_some_and(|it| it.is_for(&wanted))
        {
            self.shapes = Shapes::new(preset, wanted);
        }
    }

    fn read_group(&mut self, group: &RowGroup) -> Result<()> {
        self.place.file = group.file.name.clone();
        group.scan(&self.wanted(false), |index, fields| {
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
        if self.log.records.is_empty() {
            return self.deliver_one(fields, whole);
        }
        let list = self
            .log
            .records
            .iter()
            .try_fold(fields, |outer, key| outer.get_mut(key));
        let Some(Value::Array(rows)) = list else {
            let cause = format!(
                "it has no list at `{}`, which `records` names",
                self.log.records.join(".")
            );
            self.counts.count_unreadable(&self.place, cause);
            return Ok(());
        };
        for mut row in std::mem::take(rows) {
            let own = self.numbers.1;
            match row.is_object() || self.log.allows_lists() {
                _ if self.has_enough() => break,
                true => self.deliver_one(&mut row, Whole::InFields)?,
                false => self.counts.count_unreadable(
                    &self.place,
                    format!("item {} of its list is no object", own + 1),
                ),
            }
            self.numbers.1 = self.numbers.1.max(own + 1);
        }
        Ok(())
    }

    fn deliver_one(&mut self, fields: &mut Value, whole: Whole) -> Result<()> {
        self.records += 1;
        if self.log.presets.is_empty() {
            return self.visit(fields, None, None, whole);
        }

        let preset = match (presets::choose(&self.log.presets, fields), whole) {
            (Ok(preset), _) => preset,
            (Err(cause), whole) => {
                // Only the whole record shows which other layout it is in.
                let record = if let Whole::Record(_, text) = whole {
                    json::parse_whole(text)
                } else {
                    None
                };
                let cause = record
                    .and_then(|it| presets::choose(&self.log.presets, &it).err())
                    .unwrap_or(cause);
                self.counts.count_unreadable(&self.place, cause);
                return Ok(());
            }
        };
        let whole = match whole {
            Whole::Record(..) if preset.is_one_call(fields) => whole,
            _ => Whole::InFields,
        };
        let place = || default_id(&self.place, self.numbers);
        let pieces = presets::split(preset, fields.take(), self.log.by_trace, &place);
        self.records += pieces.len().saturating_sub(1) as u64;
        let is_loose = preset.is_of_traces() && !self.log.by_trace;
        for piece in pieces {
            match piece {
                Piece::Call(call) => self.visit_row(&call.into_row(), preset, whole)?,
                Piece::Other => self.counts.other_records += 1,
                Piece::Part { value, .. } if is_loose && value.get("session").is_some() => {
                    self.loose.session = true
                }
                Piece::Part { .. } if is_loose => self.loose.content = true,
                Piece::Part { group, value } => {
                    let part = CallPart {
                        place: self.place.clone(),
                        numbers: self.numbers,
                        json: serde_json::to_string(&(preset, value)).unwrap_or_default(),
                    };
                    // A batch's input and its output may each show another API.
                    let family = if preset.is_of_traces() || preset == Preset::Llm {
                        preset
                    } else {
                        Preset::Openai
                    };
                    self.groups.add(&format!("{family} {group}"), &part)?;
                }
            }
            self.numbers.1 += 1;
        }
        Ok(())
    }

    /// The second step for a layout that spreads a call over several records.
    pub fn join(&mut self, parts: &[CallPart]) -> Result<()> {
        let read = |part: &CallPart| {
            serde_json::from_str(&part.json).unwrap_or((Preset::Openai, Value::Null))
        };
        let (of_parts, values): (Vec<Preset>, Vec<Value>) = parts.iter().map(read).unzip();
        for (at, row) in presets::join(of_parts[0], values) {
            (self.place, self.numbers) = (parts[at].place.clone(), parts[at].numbers);
            self.visit_row(&row, of_parts[0], Whole::InFields)?;
        }
        Ok(())
    }

    fn visit_row(&mut self, row: &StandardRow, preset: Preset, whole: Whole) -> Result<()> {
        if preset.is_of_traces() && !self.log.by_trace {
            self.loose.call_without_session |= !row.has_session;
            row.span.iter().for_each(|span| self.spans.add(span));
        }
        for note in &row.notes {
            self.counts.note(&self.place, note);
        }
        self.visit(&row.fields, row.left_out, row.served_by.as_deref(), whole)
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
            self.counts
                .count_join(&join.name, join.rows.len(), has_match);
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

    /// Only a JSON record can be kept as text, for its row to be made whole if it is drawn.
    fn wanted(&self, is_json: bool) -> Arc<Selection> {
        let of_visitor = self.visitor.wanted();
        let of_preset = match self.log.presets[..] {
            _ if !self.log.records.is_empty() => None,
            [] => return of_visitor,
            [preset] if is_json => preset.fields(self.log.by_trace),
            _ => None,
        };
        let mut wanted = of_preset.unwrap_or(Selection::WHOLE);
        of_visitor
            .get("raw")
            .into_iter()
            .for_each(|raw| wanted.merge(raw));
        Arc::new(wanted)
    }

    pub fn has_enough(&self) -> bool {
        self.log
            .max_records
            .is_some_and(|most| self.records >= most)
    }
}
