//! Applies a saved plan, and tells how it goes.

pub(crate) mod failure;
pub(crate) mod output;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use preapply_core::Address;
use tokio::process::Command;

use crate::error::Error;
use crate::process::Streams;
use crate::saved_plan::FileType;
use crate::terraform::Terraform;
use failure::ApplyFailure;
use output::{Echo, Phase, Progress};

/// No key is longer, and the system limits the size of the environment.
const MAX_VARIABLE_BYTES: usize = 16 << 10;
const READ_EVERY: Duration = Duration::from_millis(50);

impl Terraform {
    /// Applies a saved plan, however long that takes, and has each step's phases `noted` as they come.
    /// It is an error only if Terraform could not be run, met a lock, or was interrupted.
    pub async fn apply(
        &self,
        plan: &Path,
        echo: Echo,
        noted: &(dyn Fn(Address, Phase) + Sync),
    ) -> Result<Option<ApplyFailure>, Error> {
        let folder = self.scratch.folder()?;
        let (output, mut printed) = Tail::create(&folder.path().join("output"))?;
        let (errors, mut complained) = Tail::create(&folder.path().join("errors"))?;
        let mut command = self.apply_command(plan).await?;
        self.args.pass_to_apply(&mut command);
        command.args((echo != Echo::Coloured).then_some("-no-color"));
        command.arg("-input=false").arg(self.lock_flag()).arg(plan);

        let streams = Streams::Record { output: &output, errors: &errors };
        let (mut apply, mut is_complete) = (std::pin::pin!(self.succeed(command, streams)), false);
        let end = loop {
            let end = tokio::time::timeout(READ_EVERY, &mut apply).await;
            for line in printed.lines(end.is_ok()) {
                let plain = anstream::adapter::strip_str(&line).to_string();
                // The outputs follow, and may hold anything.
                is_complete |= plain.starts_with("Apply complete!");
                let progress = Progress::of(&plain).filter(|_| !is_complete);
                echo.show(&line, progress.as_ref());
                if let Some(Progress { address, phase: Some(phase), .. }) = progress {
                    if phase == Phase::Written {
                        self.note_replaced(&address);
                    }
                    noted(address, phase);
                }
            }
            complained.lines(end.is_ok()).iter().for_each(|line| echo.show(line, None));
            if let Ok(end) = end {
                break end;
            }
        };
        match end {
            Ok(_) => Ok(None),
            Err(Error::Interrupted) if is_complete => Ok(None),
            Err(Error::Failed { output, .. }) => Ok(Some(ApplyFailure::new(output, &self.dir))),
            Err(error) => Err(error),
        }
    }

    /// What Terraform prints of a saved plan.
    pub async fn print(&self, plan: &Path, echo: Echo) -> Result<String, Error> {
        let mut show = self.command("show");
        show.args((echo != Echo::Coloured).then_some("-no-color")).arg(plan);
        Ok(String::from_utf8_lossy(&self.succeed(show, Streams::Capture).await?).into())
    }

    /// The `apply` of the saved `plan`, without its arguments.
    async fn apply_command(&self, plan: &Path) -> Result<Command, Error> {
        let mut command = self.command("apply");
        // The key of an encrypted plan may be in a variable, and only the environment can bring it.
        if !self.engine.takes_variables("apply") && FileType::of(plan)? == FileType::Encrypted {
            for (name, value) in self.show(plan).await?.variables {
                let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
                if !value.is_null() && text.len() <= MAX_VARIABLE_BYTES {
                    command.env(format!("TF_VAR_{name}"), text);
                }
            }
        }
        Ok(command)
    }
}

/// Reads a file while Terraform writes it.
struct Tail {
    reader: BufReader<File>,
    unfinished: Vec<u8>,
}

impl Tail {
    /// With the end to write to.
    fn create(path: &Path) -> Result<(File, Self), Error> {
        let mut options = File::options();
        let file = options.read(true).append(true).create(true).open(path);
        let file = file.map_err(Error::io("write", path))?;
        let reader = BufReader::new(File::open(path).map_err(Error::io("read", path))?);
        Ok((file, Self { reader, unfinished: Vec::new() }))
    }

    /// The lines that have come since the last call. One without an end counts if it `is_last`.
    fn lines(&mut self, is_last: bool) -> Vec<String> {
        let mut lines = Vec::new();
        while self.reader.read_until(b'\n', &mut self.unfinished).is_ok()
            && (self.unfinished.ends_with(b"\n") || (is_last && !self.unfinished.is_empty()))
        {
            lines.push(
                String::from_utf8_lossy(&self.unfinished).trim_end_matches(['\r', '\n']).into(),
            );
            self.unfinished.clear();
        }
        lines
    }
}
