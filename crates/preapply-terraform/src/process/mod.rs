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

/// How long an interrupted child may take. GitHub kills a step after 10 seconds.
const GRACE: Grace = Grace { providers: Duration::from_secs(5), rest: Duration::from_secs(55) };
const MAX_OUTPUT_GIB: u64 = 1;
const MAX_ERROR_BYTES: u64 = 16 << 20;

/// What goes in and out. A command that takes the lock never writes to a pipe: if preapply were
/// killed, the broken pipe would kill the child with the lock held.
#[derive(Clone, Copy)]
pub(crate) enum Streams<'a> {
    Quiet,
    Capture,
    Feed(&'a [u8]),
    Record { output: &'a std::fs::File, errors: &'a std::fs::File },
}

#[derive(Clone, Copy)]
struct Grace {
    /// For the providers of a plan.
    providers: Duration,
    /// After that, for a child that changes nothing to unlock and end.
    rest: Duration,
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
    supervise(command, streams, interrupt, GRACE).await.map_err(failed)?.ok_or(Error::Interrupted)
}

/// `None` if it was interrupted.
async fn supervise(
    command: Command,
    streams: Streams<'_>,
    interrupt: &Interrupt,
    grace: Grace,
) -> io::Result<Option<Exit>> {
    let words = || command.as_std().get_args().map(|word| word.to_string_lossy());
    let is_plan = words().next().is_some_and(|word| word == "plan");
    let is_apply = words().next().is_some_and(|word| word == "apply");
    let takes_lock = words().any(|word| word.starts_with("-lock-timeout="));
    // An apply or a push. Killed, it would leave the lock held and its work unrecorded.
    let writes_state = takes_lock && !is_plan;

    let mut errors = match streams {
        Streams::Record { errors, .. } => errors.try_clone()?,
        _ => tempfile::tempfile()?,
    };
    let (stdin, stdout, input) = match streams {
        Streams::Quiet => (Stdio::null(), Stdio::null(), &[][..]),
        Streams::Capture => (Stdio::null(), Stdio::piped(), &[][..]),
        Streams::Record { output, .. } => (Stdio::null(), output.try_clone()?.into(), &[][..]),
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
        if is_apply {
            let remind = async {
                loop {
                    sleep(grace.providers + grace.rest).await;
                    tracing::warn!("still waiting for Terraform to save the state and unlock it");
                }
            };
            tokio::select! {
                () = interrupt.repeated() => job.interrupt_again(),
                () = remind => {}
            }
        }
        sleep(grace.providers).await;
        // Without its providers a plan fails, and unlocks. An apply would lose track of its work.
        if is_plan {
            job.kill_providers();
        }
        sleep(grace.rest).await;
        if writes_state {
            loop {
                tracing::warn!("still waiting for Terraform to save the state and unlock it");
                sleep(grace.rest).await;
            }
        }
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

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    /// Whether a child that ignores the signal, and outlasts the grace, gets to its end.
    async fn is_waited_for(subcommand: &str, lock: &str) -> bool {
        let dir = tempfile::tempdir().unwrap();
        let script = "trap '' INT; touch began; sleep 1; touch ended";
        std::fs::write(dir.path().join(subcommand), script).unwrap();
        let mut command = Command::new("/bin/sh");
        command.current_dir(&dir).args([subcommand, lock]);
        let (interrupt, moment) = (Interrupt::default(), Duration::from_millis(5));
        let signal = async {
            while !dir.path().join("began").exists() {
                sleep(moment).await;
            }
            interrupt.trigger();
        };
        let grace = Grace { providers: moment, rest: moment };
        let (exit, ()) =
            tokio::join!(supervise(command, Streams::Quiet, &interrupt, grace), signal);
        assert!(exit.unwrap().is_none());
        dir.path().join("ended").exists()
    }

    #[tokio::test]
    async fn after_a_signal_only_what_writes_the_state_has_no_deadline() {
        let ends = tokio::join!(
            is_waited_for("apply", "-lock-timeout=1s"),
            is_waited_for("state", "-lock-timeout=1s"),
            is_waited_for("show", "-json"),
        );
        assert_eq!(ends, (true, true, false));
    }
}
