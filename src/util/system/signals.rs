//! Ctrl-C and SIGTERM.
//!
//! A handler cannot be removed once it is installed. So one thread listens for good: it interrupts
//! the work while there is any, and otherwise ends the process as the signal would have.

use std::sync::{Mutex, Once};

use tokio::runtime::Builder;
use tokio::sync::oneshot;

use super::lock;
use crate::util::error::{Error, Result};

static LISTENER: Once = Once::new();
static WORK: Mutex<Option<oneshot::Sender<()>>> = Mutex::new(None);

/// Runs `work` on this thread, and drops it at a signal, which cancels its requests and stops its servers.
pub fn until_interrupted(work: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::abandoned(error.to_string()))?;
    let (interrupt, interrupted) = oneshot::channel();
    *lock(&WORK) = Some(interrupt);
    // Without a listener a signal ends the process, which loses no stored answer either.
    LISTENER.call_once(|| drop(listen()));
    let outcome = runtime.block_on(async {
        tokio::select! {
            biased;
            Ok(()) = interrupted => Err(Error::Interrupted),
            outcome = work => outcome,
        }
    });
    lock(&WORK).take();
    // A name look-up that hangs would otherwise hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn listen() -> std::io::Result<()> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::spawn(move || {
        loop {
            runtime.block_on(signals.next());
            match lock(&WORK).take() {
                Some(interrupt) => drop(interrupt.send(())),
                None => std::process::exit(Error::Interrupted.exit_code().into()),
            }
        }
    });
    Ok(())
}

pub struct Signals([tokio::signal::unix::Signal; 2]);

impl Signals {
    pub fn new() -> std::io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
