//! A server process with a log file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Result, bail};
use rustix::process::{Pid, Signal, kill_process};

use crate::run::poll;

pub(crate) struct Daemon {
    command: Command,
    child: Child,
    log: PathBuf,
}

impl Daemon {
    pub(crate) fn start(mut command: Command, log: &Path) -> Result<Self> {
        let file = File::create(log)?;
        // A lab server is small and short-lived, so it can spend memory to spare the tests some CPU.
        command.env("GOGC", "400");
        let child = command.stdout(file.try_clone()?).stderr(file).spawn()?;
        Ok(Self { command, child, log: log.to_owned() })
    }

    /// Waits for `ready`, and quotes the log if the server dies or hangs instead.
    pub(crate) fn wait_until(&mut self, mut ready: impl FnMut() -> bool) -> Result<()> {
        let is_up = poll(|| match self.child.try_wait() {
            Ok(None) => ready().then_some(true),
            _ => Some(false),
        });
        if is_up != Some(true) {
            let log = fs::read_to_string(&self.log)?;
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(15)..].join("\n");
            bail!("{} did not start:\n{tail}", self.command.get_program().display());
        }
        Ok(())
    }

    pub(crate) fn signal(&mut self, signal: Signal) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    pub(crate) fn stop(&mut self, signal: Signal) {
        self.signal(signal);
        let _ = self.child.wait();
    }

    pub(crate) fn restart(&mut self) -> Result<()> {
        self.stop(Signal::KILL);
        self.child = self.command.spawn()?;
        Ok(())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.stop(Signal::KILL);
    }
}
