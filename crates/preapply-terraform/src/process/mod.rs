//! Runs one child to its end, in such a way that it can always release its lock.

#[cfg(unix)]
mod family;
#[cfg_attr(unix, path = "job_unix.rs")]
#[cfg_attr(not(unix), path = "job_windows.rs")]
mod job;

use std::io::{self, Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::time::sleep;

use crate::error::Error;
use crate::interrupt::Interrupt;
use job::Job;

/// How long an interrupted plan may wait for its providers. GitHub kills a step after 10 seconds.
const PROVIDER_GRACE: Duration = Duration::from_secs(5);
/// How much longer an interrupted child may take to finish its write and unlock.
const GRACE: Duration = Duration::from_secs(55);
const MAX_OUTPUT_GIB: u64 = 1;
const MAX_ERROR_BYTES: u64 = 16 << 20;

/// What goes in and out. A command that takes the lock never writes to a pipe: if preapply were
/// killed, the broken pipe would kill the child with the lock held.
#[derive(Clone, Copy)]
pub(crate) enum Streams<'a> {
    Quiet,
    Capture,
    Feed(&'a [u8]),
    Record(&'a std::fs::File),
}

pub(crate) struct Exit {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

pub(crate) async fn run(
    command: Command,
    streams: Streams<'_>,
    interrupt: &Interrupt,
) -> Result<Exit, Error> {
    if interrupt.is_triggered() {
        return Err(Error::Interrupted);
    }
    let failed = Error::io("run", command.as_std().get_program().as_ref());
    supervise(command, streams, interrupt).await.map_err(failed)?.ok_or(Error::Interrupted)
}

/// `None` if it was interrupted.
async fn supervise(
    command: Command,
    streams: Streams<'_>,
    interrupt: &Interrupt,
) -> io::Result<Option<Exit>> {
    let words = || command.as_std().get_args().map(|word| word.to_string_lossy());
    let is_plan = words().next().is_some_and(|word| word == "plan");
    let takes_lock = words().any(|word| word.starts_with("-lock-timeout="));

    let mut errors = tempfile::tempfile()?;
    let (stdin, stdout, input) = match streams {
        Streams::Quiet => (Stdio::null(), Stdio::null(), &[][..]),
        Streams::Capture => (Stdio::null(), Stdio::piped(), &[][..]),
        Streams::Record(file) => (Stdio::null(), file.try_clone()?.into(), &[][..]),
        Streams::Feed(input) => (Stdio::piped(), Stdio::null(), input),
    };
    let (mut child, mut job) = Job::start(command, [stdin, stdout, errors.try_clone()?.into()])?;

    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let mut output = Vec::new();
    let finish = async {
        if let Some(mut stdin) = stdin {
            // A child that stops reading says why in its errors.
            let _ = stdin.write_all(input).await;
        }
        if let Some(stdout) = stdout {
            let limit = MAX_OUTPUT_GIB << 30;
            if stdout.take(limit + 1).read_to_end(&mut output).await? as u64 > limit {
                return Err(io::Error::other(format!(
                    "its output is larger than the limit of {MAX_OUTPUT_GIB} GiB; split the \
                     root module"
                )));
            }
        }
        child.wait().await
    };
    let give_up = async {
        interrupt.triggered().await;
        job.interrupt();
        // Whoever sent the signal may kill this process before it can say more.
        if takes_lock {
            tracing::warn!(
                "interrupted; waiting for Terraform to release the state lock. If it is killed \
                 first, the next run names the lock, and `terraform force-unlock ID` frees it"
            );
        } else {
            tracing::info!("interrupted; waiting for Terraform to stop");
        }
        sleep(PROVIDER_GRACE).await;
        // Without its providers a plan fails, and unlocks. An apply would lose track of its work.
        if is_plan {
            job.kill_providers();
        }
        sleep(GRACE).await;
    };
    let status = tokio::select! {
        status = finish => status?,
        () = give_up => {
            tracing::warn!("Terraform did not stop, and is killed; the state may still be locked");
            job.kill();
            child.kill().await?;
            return Ok(None);
        }
    };
    // The child may have been quicker to act on Ctrl-C than our own handler.
    if job.finish() || interrupt.is_triggered() {
        return Ok(None);
    }

    let mut stderr = Vec::new();
    errors.rewind()?;
    errors.take(MAX_ERROR_BYTES).read_to_end(&mut stderr)?;
    let stderr = String::from_utf8_lossy(&stderr).into();
    Ok(Some(Exit { code: status.code(), stdout: output, stderr }))
}
