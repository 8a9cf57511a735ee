//! A child and all that it starts, ended together, and at the latest when this process ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

const LONGEST_STOP: Duration = Duration::from_secs(10);
/// Children whose parent is gone stay listed where no init process collects them.
const LONGEST_STRAGGLE: Duration = Duration::from_secs(2);

/// Its input closes when this process dies, however that happens.
const WATCHDOG: &str = r#"read line; kill -s TERM -- "$0" && sleep 2 && kill -s KILL -- "$0""#;

/// Killed when dropped.
pub struct Group {
    pub leader: Child,
    /// False where the leader is in our own group, and so is signalled alone.
    is_apart: bool,
    watchdog: Option<Child>,
}

impl Group {
    /// Only a child in our own group may read the terminal, as a password prompt does.
    pub fn spawn(command: &mut Command, needs_terminal: bool) -> io::Result<Self> {
        if !needs_terminal {
            command.process_group(0);
        }
        let mut group = Self {
            leader: command.spawn()?,
            is_apart: !needs_terminal,
            watchdog: None,
        };
        let target = format!(
            "{}{}",
            if needs_terminal { "" } else { "-" },
            group.leader.id()
        );
        // An image without a shell has no watchdog, and the child still ends with a normal exit.
        group.watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG, &target])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok();
        Ok(group)
    }

    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.leader.try_wait()
    }

    /// Asks the group to end, and waits for it.
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        wait_until(LONGEST_STOP, || !matches!(self.status(), Ok(None)));
        let id = Pid::from_child(&self.leader);
        wait_until(LONGEST_STRAGGLE, || test_kill_process_group(id).is_err());
    }

    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
    }

    /// Sending fails only where nothing is left to end.
    fn signal(&mut self, signal: Signal) {
        let id = Pid::from_child(&self.leader);
        if self.is_apart {
            let _ = kill_process_group(id, signal);
        } else if matches!(self.status(), Ok(None)) {
            let _ = kill_process(id, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        for child in self.watchdog.iter_mut().chain([&mut self.leader]) {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Looks at once and then ever less often, so that a quick child is not kept waiting.
pub fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_done() {
        if began.elapsed() > limit {
            return false;
        }
        let pause = Duration::from_micros(100) + began.elapsed() / 4;
        std::thread::sleep(pause.min(Duration::from_millis(20)));
    }
    true
}
