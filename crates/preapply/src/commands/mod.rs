//! The commands, one file each.

mod adopt;
mod check;
mod import_blocks;
mod local_state;
mod repair;
mod state_file;
mod undo;
mod wait;

pub use adopt::adopt;
pub use check::check;
pub use repair::repair;
pub use state_file::adopt_into_file;
pub use undo::undo;
pub use wait::{Wait, wait};

use crate::error::Stop;
use crate::{Error, Options, Report};

/// Turns a stop for a person into a report, and quotes the configuration in it.
fn conclude(options: &Options, result: Result<Report, Stop>) -> Result<Report, Error> {
    let report = result.or_else(|stop| stop.into_findings().map(Report::new))?;
    Ok(report.with_source_lines(&options.dir))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Callers may spawn these, so that each future is `Send` is part of the API.
    #[tokio::test]
    async fn every_command_can_be_spawned_and_names_a_missing_folder() {
        let options = Options {
            dir: "no-such-folder".into(),
            kubeconfig: Some("no-such-folder/config".into()),
            ..Options::default()
        };
        let address = "kubernetes_service_account.a".parse().unwrap();
        let all = async move {
            [
                check(&options).await,
                repair(&options).await,
                undo(&options).await,
                wait(&options, &Wait::default()).await,
                adopt(&options, &address, "a/b").await,
                adopt_into_file(&options, "no-such-folder/state".as_ref(), &address, "a/b").await,
            ]
        };
        for result in tokio::spawn(all).await.unwrap() {
            let message = result.unwrap_err().to_string();
            assert!(message.contains("no-such-folder"), "{message}");
        }
    }
}
