//! On Windows, the console itself sends Ctrl-C to the child, and lets it prompt.

use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};

pub(super) struct Job;

impl Job {
    pub(super) fn start(mut command: Command, streams: [Stdio; 3]) -> io::Result<(Child, Self)> {
        let [stdin, stdout, stderr] = streams;
        Ok((command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?, Self))
    }

    pub(super) fn interrupt(&mut self) {}

    pub(super) fn interrupt_again(&self) {}

    pub(super) fn kill_providers(&self) {}

    pub(super) fn kill(&mut self) {}

    pub(super) fn finish(self) -> bool {
        false
    }
}
