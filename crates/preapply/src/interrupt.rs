//! Stopping a run safely.

use std::io;

use preapply_terraform::unstable as terraform;

use crate::Error;

/// Stops a run: Terraform is given time to release its lock, temporary files are removed, and the
/// run returns [`Error::Interrupted`]. Clones share one trigger.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(pub(crate) terraform::Interrupt);

impl Interrupt {
    /// One that SIGINT and SIGTERM trigger (Ctrl-C and Ctrl-Break on Windows). Those signals then
    /// no longer end the process.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn on_signals() -> io::Result<Self> {
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        #[cfg(windows)]
        let signals = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);

        let interrupt = Self::default();
        let ((mut first, mut second), handle) = (signals, interrupt.clone());
        tokio::spawn(async move {
            tokio::select! { _ = first.recv() => {}, _ = second.recv() => {} }
            handle.trigger();
        });
        Ok(interrupt)
    }

    /// Asks the run to stop.
    pub fn trigger(&self) {
        self.0.trigger();
    }

    /// Runs `work`, which must be safe to drop at any point.
    pub(crate) async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.0.triggered() => Err(Error::Interrupted),
            done = work => Ok(done),
        }
    }
}
