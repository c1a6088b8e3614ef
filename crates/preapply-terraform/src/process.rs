//! Runs one child to its end, in such a way that it can always release its lock.

use std::io::{self, Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::error::Error;
use crate::interrupt::Interrupt;

/// How long an interrupted child may take to finish its write and unlock.
const GRACE: Duration = Duration::from_secs(60);

/// What goes in and out. A command that takes the lock never writes to a pipe: if preapply were
/// killed, the broken pipe would kill the child with the lock held.
#[derive(Clone, Copy)]
pub(crate) enum Streams<'a> {
    Quiet,
    Capture,
    Feed(&'a [u8]),
}

pub(crate) struct Exit {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

pub(crate) async fn run(
    mut command: Command,
    streams: Streams<'_>,
    interrupt: &Interrupt,
) -> Result<Exit, Error> {
    if interrupt.is_triggered() {
        return Err(Error::Interrupted);
    }
    let failed = Error::io("run", command.as_std().get_program().as_ref());
    match supervise(&mut command, streams, interrupt).await {
        Ok(Some(exit)) => Ok(exit),
        Ok(None) => Err(Error::Interrupted),
        Err(cause) => Err(failed(cause)),
    }
}

/// `None` if it was interrupted.
async fn supervise(
    command: &mut Command,
    streams: Streams<'_>,
    interrupt: &Interrupt,
) -> io::Result<Option<Exit>> {
    let mut errors = tempfile::tempfile()?;
    let (stdin, stdout, input) = match streams {
        Streams::Quiet => (Stdio::null(), Stdio::null(), &[][..]),
        Streams::Capture => (Stdio::null(), Stdio::piped(), &[][..]),
        Streams::Feed(input) => (Stdio::piped(), Stdio::null(), input),
    };
    // In a group of its own it gets Ctrl-C once, from us. A second signal makes Terraform abort.
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.stdin(stdin).stdout(stdout).stderr(errors.try_clone()?).spawn()?;
    let mut group = Group(child.id());

    let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
    let mut output = Vec::new();
    let finish = async {
        if let Some(mut stdin) = stdin {
            // A child that stops reading says why in its errors.
            let _ = stdin.write_all(input).await;
        }
        if let Some(mut stdout) = stdout {
            stdout.read_to_end(&mut output).await?;
        }
        child.wait().await
    };
    let give_up = async {
        interrupt.triggered().await;
        tracing::info!("interrupted; waiting for Terraform to stop and unlock");
        group.interrupt();
        tokio::time::sleep(GRACE).await;
    };
    let status = tokio::select! {
        status = finish => status?,
        () = give_up => {
            tracing::warn!("Terraform did not stop, and is killed; the state may still be locked");
            child.kill().await?;
            return Ok(None);
        }
    };
    group.0 = None;

    let mut stderr = Vec::new();
    errors.rewind()?;
    errors.read_to_end(&mut stderr)?;
    let exit = Exit {
        code: status.code(),
        stdout: output,
        stderr: String::from_utf8_lossy(&stderr).into(),
    };
    Ok(Some(exit).filter(|_| !interrupt.is_triggered()))
}

/// A running child's process group. It is asked to stop if the caller drops the future.
struct Group(Option<u32>);

impl Group {
    /// On Windows, the console has already sent Ctrl-C to the child.
    fn interrupt(&mut self) {
        #[cfg(unix)]
        if let Some(id) =
            self.0.take().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
        {
            // It may have just exited.
            let _ = rustix::process::kill_process_group(id, rustix::process::Signal::INT);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.interrupt();
    }
}
