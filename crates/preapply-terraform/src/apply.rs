//! Applies the saved plan of a first stage, and shows how it goes.

use std::collections::BTreeSet;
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

/// No key is longer, and the system limits the size of the environment.
const MAX_VARIABLE_BYTES: usize = 16 << 10;
const COMPLETE: [&str; 2] = ["Creation complete", "Modifications complete"];
const UNDER_WAY: [&str; 6] = [
    "Creating...",
    "Still creating...",
    "Modifying...",
    "Still modifying...",
    "Provisioning with",
    "Import complete",
];

impl Terraform {
    /// Applies a saved plan, however long that takes. However it ends, `completed` has the creates
    /// and updates that went through.
    pub async fn apply(&self, plan: &Path, completed: &mut BTreeSet<Address>) -> Result<(), Error> {
        let folder = self.scratch.folder()?;
        let path = folder.path().join("output");
        let output = File::create(&path).map_err(Error::io("write", &path))?;
        let mut reader = BufReader::new(File::open(&path).map_err(Error::io("read", &path))?);
        let mut line = Vec::new();
        let mut show = || {
            while reader.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                if let Some((address, news)) = progress(&String::from_utf8_lossy(&line)) {
                    tracing::info!("{address}: {news}");
                    completed
                        .extend(COMPLETE.iter().any(|it| news.starts_with(it)).then_some(address));
                }
                line.clear();
            }
        };

        let mut command = self.apply_command(plan).await?;
        command.args(["-input=false", "-no-color"]).arg(self.lock_flag()).arg(plan);
        let mut apply = std::pin::pin!(self.succeed(command, Streams::Record(&output)));
        loop {
            let end = tokio::time::timeout(Duration::from_millis(250), &mut apply).await;
            show();
            if let Ok(end) = end {
                return end.map(drop);
            }
        }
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

/// The part of a line that is progress. Ids, outputs and what provisioners print may be secret.
fn progress(line: &str) -> Option<(Address, String)> {
    let (address, said) = line.trim_end().rsplit_once(": ")?;
    let is_progress = COMPLETE.iter().chain(&UNDER_WAY).any(|it| said.starts_with(it));
    let address = address.parse().ok().filter(|_| is_progress)?;
    let (what, details) = said.split_once(" [").unwrap_or((said, ""));
    let elapsed = details.strip_suffix(" elapsed]").and_then(|it| it.rsplit(' ').next());
    Some((address, elapsed.map_or(what.into(), |time| format!("{what} {time}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_progress_is_shown() {
        for (line, shown) in [
            ("a.b[\"k\"]: Creating...\n", Some("a.b[\"k\"]: Creating...")),
            (
                "a.b: Still modifying... [id=secret, 10s elapsed]",
                Some("a.b: Still modifying... 10s"),
            ),
            (
                "a.b: Creation complete after 1s [id=secret]",
                Some("a.b: Creation complete after 1s"),
            ),
            ("a.b (local-exec): Creating... secret", None),
            ("token = \"secret\"", None),
        ] {
            let told = progress(line).map(|(address, news)| format!("{address}: {news}"));
            assert_eq!(told.as_deref(), shown);
        }
    }
}
