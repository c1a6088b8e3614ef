//! Reads and writes the state through its backend.

use preapply_core::unstable::mentions;

use crate::error::Error;
use crate::process::Streams;
use crate::terraform::Terraform;

/// What `state push` says when the destination is no longer the one that was pulled.
const LOST_RACE: &[&str] =
    &["cannot import state with", "cannot overwrite existing state with serial"];

/// What came of a push.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Pushed {
    /// The state is written.
    Stored,
    /// Someone else wrote first, and nothing has changed.
    LostRace,
}

impl Terraform {
    /// The state, decrypted; nothing if there is none yet.
    pub async fn pull(&self) -> Result<Vec<u8>, Error> {
        self.succeed(self.command("state pull"), Streams::Capture).await
    }

    /// Writes `state`, which goes through a pipe and never lies on disk.
    pub async fn push(&self, state: &[u8]) -> Result<Pushed, Error> {
        let mut command = self.command("state push");
        command.arg(self.lock_flag()).arg("-");
        match self.succeed(command, Streams::Feed(state)).await {
            Err(Error::Failed { output, .. }) if mentions(&output, LOST_RACE) => {
                Ok(Pushed::LostRace)
            }
            pushed => pushed.map(|_| Pushed::Stored),
        }
    }
}
