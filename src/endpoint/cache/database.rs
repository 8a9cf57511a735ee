//! The SQLite file: opening it, its tables and its version.

use std::ffi::OsString;
use std::path::Path;
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::util::error::{Error, Result};

const FORMAT: i64 = 1;
/// "UNDS", so that another program's database is never written to.
const APPLICATION: i64 = 0x554E_4453;
/// One page of the smallest size.
const SMALLEST_FILE: u64 = 512;
const LONGEST_LOCK: Duration = Duration::from_secs(60);

pub type Key = [u8; 32];

/// The format calls a model's row a shelf, and the names are kept so that stored caches open.
const TABLES: &str = "
    CREATE TABLE shelves (
        id INTEGER PRIMARY KEY,
        endpoint TEXT NOT NULL,
        identity TEXT NOT NULL,
        arm TEXT NOT NULL,
        url TEXT NOT NULL,
        model TEXT NOT NULL,
        version TEXT,
        named TEXT,
        used_at INTEGER NOT NULL,
        fresh_since INTEGER
    );
    CREATE TABLE answers (
        key BLOB PRIMARY KEY,
        shelf INTEGER NOT NULL,
        named TEXT,
        stored_at INTEGER NOT NULL,
        reply TEXT NOT NULL
    );";

/// For a file that is not empty. SQLite would take one of a single byte for a new database.
pub fn check(path: &Path) -> Result<()> {
    match path.metadata().is_ok_and(|file| file.len() < SMALLEST_FILE) {
        true => Err(Error::input(format!(
            "{} is not a database; move it away, or name another file with --cache",
            path.display()
        ))),
        false => open(path).map(drop),
    }
}

pub fn open(path: &Path) -> Result<Connection> {
    let began = Instant::now();
    loop {
        match try_open(path) {
            Ok(opened) => return opened,
            // The switch to write-ahead logging does not wait for a lock as other statements do.
            Err(error) if is_busy(&error) && began.elapsed() < LONGEST_LOCK => {
                std::thread::sleep(Duration::from_millis(10));
            }
            Err(error) => return Err(explain(path, &error)),
        }
    }
}

fn try_open(path: &Path) -> rusqlite::Result<Result<Connection>> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(LONGEST_LOCK)?;
    if is_blank(&connection)? {
        connection.pragma_update(None, "journal_mode", "wal")?;
        connection.pragma_update(None, "synchronous", "normal")?;
        let creation = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if is_blank(&creation)? {
            creation.execute_batch(TABLES)?;
            creation.pragma_update(None, "application_id", APPLICATION)?;
            creation.pragma_update(None, "user_version", FORMAT)?;
        }
        creation.commit()?;
    }
    let checked = check_format(path, &connection)?;
    // A commit then survives the death of the process, and waits for the disk only at checkpoints.
    connection.pragma_update(None, "synchronous", "normal")?;
    Ok(checked.map(|()| connection))
}

/// SQLite writes beside the file too.
pub fn is_read_only(path: &Path) -> bool {
    let is_shut = |path: &Path| {
        matches!(
            access(path, Access::WRITE_OK),
            Err(Errno::ACCESS | Errno::ROFS)
        )
    };
    path.canonicalize()
        .is_ok_and(|file| is_shut(&file) || file.parent().is_some_and(is_shut))
}

pub fn open_read_only(path: &Path) -> Result<Connection> {
    let file = path
        .canonicalize()
        .unwrap_or(path.to_owned())
        .into_os_string();
    // Answers that are still in the write-ahead log can be read only through its files.
    let has_a_log = Path::new(&OsString::from_iter([&*file, "-wal".as_ref()]))
        .metadata()
        .is_ok_and(|it| it.len() > 0);
    let address = format!(
        "file:{}?immutable={}",
        percent_encode(file.as_encoded_bytes(), NON_ALPHANUMERIC),
        u8::from(!has_a_log)
    );
    let open = || {
        let connection = Connection::open_with_flags(
            address,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )?;
        Ok(check_format(path, &connection)?.map(|()| connection))
    };
    open().map_err(|error| explain(path, &error))?
}

fn check_format(path: &Path, connection: &Connection) -> rusqlite::Result<Result<()>> {
    let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let file = path.display();
    match (number("application_id")?, number("user_version")?) {
        (APPLICATION, FORMAT) => {}
        (APPLICATION, found) => {
            return Ok(Err(Error::input(format!(
                "{file} is a cache of format {found}, and this release reads format {FORMAT}; \
                 upgrade understudy, or name another file with --cache"
            ))));
        }
        _ => {
            let message =
                format!("{file} is another program's database; name another file with --cache");
            return Ok(Err(Error::input(message)));
        }
    }
    Ok(Ok(()))
}

fn is_blank(connection: &Connection) -> rusqlite::Result<bool> {
    connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| {
        row.get(0)
    })
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

pub fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let problem = format!("cannot use the cache {}: {error}", path.display());
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Error::input(format!(
            "{problem}; move it away, or name another file with --cache"
        )),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            Error::input(format!(
                "{problem}; name a file that can be written with --cache"
            ))
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            Error::abandoned(format!("{problem}; if the disk is full, free some space"))
        }
        _ => Error::abandoned(problem),
    }
}

/// Microseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}
