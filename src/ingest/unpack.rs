//! Opens an input and takes off its wrappings, each told by its first bytes.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::time::Duration;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

use super::input::{Input, Origin};
use super::parquet::Location;
use super::whole_file::WholeFile;
use crate::util::error::{Error, Result};
use crate::util::files::LFS_POINTER;
use crate::util::system::{Child, Program, Role};

pub type Reader = Box<dyn Read + Send>;

pub enum Content {
    /// UTF-8, or some other encoding that agrees with ASCII.
    Text(Reader),
    /// UTF-8 that was made from UTF-16, with U+FFFD for each half of a surrogate pair.
    Transcoded(Reader),
    Parquet(Location),
}

const PARQUET: &[u8] = b"PAR1";
const COMPRESSED_BUFFER: usize = 1 << 17;
/// Archives inside archives: S3 exports of gzipped files have two layers.
const MAX_LAYERS: usize = 4;

/// Formats that we do not read, and how to get their rows all the same.
const FOREIGN: [(&[u8], &str); 7] = [
    (LFS_POINTER.0.as_bytes(), LFS_POINTER.1),
    (
        b"PK\x03\x04",
        "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    ),
    (
        b"\xd0\xcf\x11\xe0",
        "an Excel workbook; save the sheet as CSV",
    ),
    (
        b"BZh91AY",
        r#"bzip2; read it with `[log] command = ["bzcat", FILE]`"#,
    ),
    (
        b"\xfd7zXZ\0",
        r#"xz; read it with `[log] command = ["xzcat", FILE]`"#,
    ),
    (
        b"SQLite format 3\0",
        r#"a SQLite database; read it with `[log] command = ["sqlite3", "-json", FILE, QUERY]`"#,
    ),
    (b"\xff\xfe\0\0", "UTF-32; save it as UTF-8"),
];

pub fn open(input: &Input, progress: &ProgressBar) -> Result<Content> {
    let raw: Reader = match &input.origin {
        Origin::File(path, size) => Box::new(WholeFile::open(path, *size).map_err(read_error)?),
        Origin::Stdin => Box::new(io::stdin()),
        Origin::Command(program, timeout) => Box::new(CommandOutput::start(program, *timeout)?),
    };
    let (magic, raw) = peek(raw)?;
    if let (true, Origin::File(path, Some(_))) = (magic.starts_with(PARQUET), &input.origin) {
        return Ok(Content::Parquet(Location::InPlace(path.clone())));
    }
    unwrap(Box::new(progress.wrap_read(raw)))
}

struct CommandOutput(Child, String);

impl CommandOutput {
    fn start(program: &Program, timeout: Duration) -> Result<Self> {
        let child = Child::start(program, Role::Log, &[], timeout).map_err(|error| {
            Error::input(format!(
                "cannot start `{program}`: {error}; `[log] command` is a program and its \
                 arguments, run without a shell"
            ))
        })?;
        Ok(Self(child, program.to_string()))
    }
}

impl Read for CommandOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(child, program) = self;
        child.read(buffer).map_err(|error| {
            io::Error::other(format!(
                "`{program}` failed, so its output may not be the whole log: it {error}"
            ))
        })
    }
}

impl Input {
    /// Its lines, for text that is no log. It may be compressed.
    pub fn lines(&self) -> Result<impl Iterator<Item = Result<String>> + use<>> {
        match open(self, &ProgressBar::hidden()).map_err(|error| error.at(&self.name))? {
            Content::Text(text) | Content::Transcoded(text) => Ok(BufReader::new(text)
                .lines()
                .map(|line| line.map_err(read_error))),
            Content::Parquet(_) => {
                Err(Error::input("this is Parquet, and not text").at(&self.name))
            }
        }
    }
}

fn unwrap(mut reader: Reader) -> Result<Content> {
    for _ in 0..=MAX_LAYERS {
        let (magic, rest) = peek(reader)?;
        let buffered = |rest| BufReader::with_capacity(COMPRESSED_BUFFER, rest);
        reader = match magic.as_slice() {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(rest))),
            // A frame, or the skippable one with which `pzstd` starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::with_buffer(buffered(rest)).map_err(read_error)?;
                // As `zstd --long=31` needs; the limit is lower on 32-bit machines.
                let _ = decoder.window_log_max(31);
                Box::new(decoder)
            }
            magic if magic.starts_with(PARQUET) => return spool(rest).map(Content::Parquet),
            magic => return as_text(magic, rest),
        };
    }
    Err(Error::input(format!(
        "this is compressed more than {MAX_LAYERS} times over; unpack it first"
    )))
}

pub fn read_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::input(format!(
            "the archive is cut short ({error}), so this is not the whole log; copy it again"
        )),
        io::ErrorKind::Other => Error::input(error.to_string()),
        _ => Error::input(format!("cannot read it: {error}")),
    }
}

fn peek(mut reader: Reader) -> Result<(Vec<u8>, Reader)> {
    let mut magic = Vec::new();
    let first = reader.by_ref().take(32).read_to_end(&mut magic);
    first.map_err(read_error)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(reader))))
}

/// Parquet's index is at its end, so a stream goes through a temporary file.
fn spool(mut reader: Reader) -> Result<Location> {
    let mut file = tempfile::NamedTempFile::new().map_err(read_error)?;
    io::copy(&mut reader, &mut file).map_err(read_error)?;
    Ok(Location::Spooled(file.into_temp_path()))
}

fn as_text(magic: &[u8], reader: Reader) -> Result<Content> {
    if let Some((_, what)) = FOREIGN.iter().find(|(start, _)| magic.starts_with(start)) {
        return Err(Error::input(format!("this is {what}")));
    }
    let encoding = match magic {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => UTF_16BE,
        _ => return Ok(Content::Text(reader)),
    };
    Ok(Content::Transcoded(decoded(reader, encoding)))
}

pub fn decoded(reader: Reader, encoding: &'static Encoding) -> Reader {
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true);
    Box::new(decoder.build(reader))
}
