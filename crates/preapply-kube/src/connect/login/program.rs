//! Runs a program that prints credentials, with a deadline. kube would run it with none.

use std::io::{self, ErrorKind, IsTerminal};
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::Login;
use crate::Error;
use crate::connect::document;
use crate::limits::PLUGIN_OUTPUT;

#[derive(Default)]
pub(super) struct Program<'a> {
    pub(super) name: &'a str,
    pub(super) args: Vec<&'a str>,
    pub(super) variables: Vec<(&'a str, &'a str)>,
    /// Whether it gets standard input. It stays in the foreground, so `/dev/tty` works either way.
    pub(super) is_interactive: bool,
    pub(super) install_hint: Option<&'a str>,
}

impl Program<'_> {
    /// What it printed.
    pub(super) async fn run(&self, login: &Login) -> Result<Value, Error> {
        tracing::debug!("running the credential plugin `{}`", self.name);
        let problem = match tokio::time::timeout(login.patience, self.output(login)).await {
            Ok(Ok(Ok(output))) => match document::parse(&output) {
                Ok(printed) => return Ok(printed),
                Err(why) => return Err(self.printed_nothing_usable(&why)),
            },
            Ok(Ok(Err(problem))) => problem,
            Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {
                let hint = self.install_hint.map(|hint| format!(". {}", hint.trim()));
                format!("was not found; install it, or put it on PATH{}", hint.unwrap_or_default())
            }
            Ok(Err(error)) => format!("could not be run: {error}"),
            Err(_) => {
                format!("timed out after {:?}; it may be waiting for a login", login.patience)
            }
        };
        Err(self.failure(problem))
    }

    pub(super) fn printed_nothing_usable(&self, why: &str) -> Error {
        self.failure(format!(
            "printed no credentials: {why}. Run it yourself to see what it prints"
        ))
    }

    pub(super) fn failure(&self, problem: String) -> Error {
        Error::Plugin { command: self.name.into(), problem }
    }

    async fn output(&self, login: &Login) -> io::Result<Result<Vec<u8>, String>> {
        let inherited_if = |condition| if condition { Stdio::inherit() } else { Stdio::null() };
        let mut child = Command::new(self.locate(login)?)
            .args(&self.args)
            .envs(self.variables.iter().copied())
            .current_dir(&login.environment.dir)
            .stdin(inherited_if(self.is_interactive))
            // It may hold credentials, so only a person at a terminal sees it.
            .stderr(inherited_if(self.is_interactive || io::stderr().is_terminal()))
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(PLUGIN_OUTPUT.exceeded()).read_to_end(&mut output).await?;
        }
        if output.len() > PLUGIN_OUTPUT.bytes() {
            return Ok(Err(format!("printed more than {PLUGIN_OUTPUT}")));
        }
        let status = child.wait().await?;
        Ok(status.success().then_some(output).ok_or_else(|| {
            format!("failed ({status}); run it yourself to see why, as its output may hold secrets")
        }))
    }

    /// As in Go, a `PATH` among the program's own variables plays no part in finding it.
    fn locate(&self, login: &Login) -> io::Result<PathBuf> {
        let environment = &login.environment;
        if self.name.contains(std::path::is_separator) {
            return Ok(environment.dir.join(self.name));
        }
        which::which(self.name).map_err(|_| ErrorKind::NotFound.into())
    }
}
