//! Sees to it that Terraform is interrupted exactly once: at a second signal, it aborts.
//!
//! With no terminal, it runs in a process group of its own, and hears only from us. With one, it
//! stays in our group, or a credential plugin that prompts would be stopped for reading in the
//! background. A signal to that group then reaches it directly, and one to us alone does not. A
//! witness tells the two apart: an idle process in the group, which only the first kind ends.

use std::fs::File;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::{Child, Command};

use super::family;

/// A running child and all that it starts. It is asked to stop if this is dropped.
pub(super) struct Job {
    /// `None` once the child has ended, when its id may become another's.
    leader: Option<Pid>,
    has_own_group: bool,
    witness: Option<std::process::Child>,
    is_interrupted: bool,
}

impl Job {
    pub(super) fn start(mut command: Command, streams: [Stdio; 3]) -> io::Result<(Child, Self)> {
        let tools = File::open("/dev/tty").ok().and_then(|_| tool("nohup").zip(tool("cat")));
        match &tools {
            Some((nohup, _)) => command = deaf_to_hangup(nohup, command.as_std()),
            None => drop(command.process_group(0)),
        }
        let [stdin, stdout, stderr] = streams;
        let child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?;
        let mut job = Self {
            leader: child.id().and_then(|id| Pid::from_raw(id.cast_signed())),
            has_own_group: tools.is_none(),
            witness: None,
            is_interrupted: false,
        };
        // It starts second, so that it never sees a signal that the child has missed.
        if let Some((_, cat)) = tools {
            let mut witness = std::process::Command::new(cat);
            witness.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            job.witness = Some(witness.spawn()?);
        }
        Ok((child, job))
    }

    /// Does what Ctrl-C would, unless that has happened.
    pub(super) fn interrupt(&mut self) {
        if !(self.group_was_signalled() || self.is_interrupted) {
            self.signal(Signal::INT);
        }
        self.is_interrupted = true;
    }

    /// Has it abort, for a person who insists.
    pub(super) fn interrupt_again(&self) {
        self.signal(Signal::INT);
    }

    pub(super) fn kill_providers(&self) {
        let family = self.leader.into_iter().flat_map(family::descendants);
        for provider in family.filter(family::Process::is_provider) {
            // It may have just exited.
            let _ = kill_process(provider.id, Signal::KILL);
        }
    }

    pub(super) fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.leader = None;
    }

    /// For when the child has ended. Returns whether a signal to our group had reached it.
    pub(super) fn finish(mut self) -> bool {
        self.leader = None;
        self.group_was_signalled()
    }

    /// Ends the witness, by closing its input. A signal that is already on its way comes first.
    fn group_was_signalled(&mut self) -> bool {
        let signal = self.witness.take().and_then(|mut witness| witness.wait().ok()?.signal());
        [Signal::INT, Signal::TERM].iter().any(|heard| signal == Some(heard.as_raw()))
    }

    /// Any of the processes may have just exited.
    fn signal(&self, signal: Signal) {
        let Some(leader) = self.leader else { return };
        if self.has_own_group {
            let _ = kill_process_group(leader, signal);
        } else {
            let others = family::descendants(leader).into_iter().map(|process| process.id);
            for id in [leader].into_iter().chain(others) {
                let _ = kill_process(id, signal);
            }
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.interrupt();
    }
}

fn tool(name: &str) -> Option<PathBuf> {
    which::which_in(name, Some("/usr/bin:/bin"), "/").or_else(|_| which::which(name)).ok()
}

/// A closed terminal sends SIGHUP to the group, which would end Terraform with the lock held.
fn deaf_to_hangup(nohup: &Path, command: &std::process::Command) -> Command {
    let mut wrapped = Command::new(nohup);
    wrapped.arg(command.get_program()).args(command.get_args());
    if let Some(dir) = command.get_current_dir() {
        wrapped.current_dir(dir);
    }
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    wrapped
}
