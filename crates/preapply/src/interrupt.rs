//! Stopping a run safely.

use std::io;

use preapply_terraform::unstable as terraform;

use crate::Error;

/// Stops a run: Terraform is given time to release its lock, temporary files are removed, and the
/// run returns [`Error::Interrupted`]. Clones share one trigger.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(pub(crate) terraform::Interrupt);

impl Interrupt {
    /// One that SIGINT, SIGTERM and SIGHUP trigger (Ctrl-C and Ctrl-Break on Windows). Those
    /// signals then no longer end the process. Under `nohup`, SIGHUP stays ignored. A second SIGINT
    /// has an apply abort, as it does without preapply.
    ///
    /// # Panics
    ///
    /// Outside a Tokio runtime.
    pub fn on_signals() -> io::Result<Self> {
        let interrupt = Self::default();
        #[cfg(unix)]
        {
            use std::time::{Duration, Instant};

            use tokio::signal::unix::{SignalKind, signal};
            const ONE_SIGNAL: Duration = Duration::from_millis(500);
            let hangup = (!ignores_hangup()).then(SignalKind::hangup);
            for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup)
            {
                let mut signal = signal(kind)?;
                interrupt.trigger_after(async move { signal.recv().await });
            }
            let (mut again, handle) = (signal(SignalKind::interrupt())?, interrupt.clone());
            tokio::spawn(async move {
                again.recv().await;
                // One signal can arrive twice, as when `timeout` sends it to its child and to their group.
                let first = Instant::now();
                while again.recv().await.is_some() && first.elapsed() < ONE_SIGNAL {}
                handle.0.repeat();
            });
        }
        #[cfg(windows)]
        {
            use tokio::signal::windows::{ctrl_break, ctrl_c};
            let (mut first, mut second) = (ctrl_c()?, ctrl_break()?);
            interrupt.trigger_after(async move { first.recv().await });
            interrupt.trigger_after(async move { second.recv().await });
        }
        Ok(interrupt)
    }

    /// Asks the run to stop.
    pub fn trigger(&self) {
        self.0.trigger();
    }

    fn trigger_after(&self, signal: impl Future<Output = Option<()>> + Send + 'static) {
        let handle = self.clone();
        tokio::spawn(async move {
            signal.await;
            handle.trigger();
        });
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

/// A child inherits an ignored signal, and asking one needs no unsafe code.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    let probe = std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).output();
    probe.is_ok_and(|probe| probe.status.success())
}
