//! A child and all that it starts, ended together. Without process groups, only the child ends.

#[cfg(not(unix))]
pub use elsewhere::*;
#[cfg(unix)]
pub use unix::*;

#[cfg(unix)]
mod unix {
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Command, Stdio};
    use std::time::{Duration, Instant};

    use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

    const LONGEST_STOP: Duration = Duration::from_secs(10);
    /// Children whose parent is gone stay listed where no init process collects them.
    const LONGEST_STRAGGLE: Duration = Duration::from_secs(2);

    /// Gives the child a group of its own.
    pub fn lead(command: &mut Command) -> &mut Command {
        command.process_group(0)
    }

    /// A shell that stops the group if this process dies without doing so: its input then closes.
    pub fn watchdog(leader: &Child) -> Option<Child> {
        let script = r#"read line; kill -s TERM -- "-$0" && sleep 2 && kill -s KILL -- "-$0""#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, &leader.id().to_string()]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        lead(&mut command).spawn().ok()
    }

    /// Asks the group to end, waits for it, and kills what is left.
    pub fn stop(leader: &mut Child) {
        let group = Pid::from_child(leader);
        let _ = kill_process_group(group, Signal::TERM);
        wait_until(LONGEST_STOP, || !matches!(leader.try_wait(), Ok(None)));
        if !wait_until(LONGEST_STRAGGLE, || test_kill_process_group(group).is_err()) {
            kill(leader.id());
        }
    }

    pub fn kill(leader: u32) {
        if let Some(group) = leader.try_into().ok().and_then(Pid::from_raw) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }

    fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
        let began = Instant::now();
        while !is_done() {
            if began.elapsed() > limit {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }
}

#[cfg(not(unix))]
mod elsewhere {
    use std::process::{Child, Command};

    pub fn lead(command: &mut Command) -> &mut Command {
        command
    }

    pub fn watchdog(_: &Child) -> Option<Child> {
        None
    }

    pub fn stop(_: &mut Child) {}

    pub fn kill(_: u32) {}
}
