//! A state file, locked and written as Terraform's local backend does.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::path::Path;
use std::time::{Duration, Instant};

use preapply_engine::unstable::{Draft, Ledger, Stop, Written};
use preapply_tfstate::{MAX_BYTES, State};

use crate::{Error, Options};

/// Takes the lock that Terraform takes on a local state. It lasts until `file` is closed.
pub(super) async fn lock(file: &File, name: &Path, options: &Options) -> Result<(), Stop> {
    let began = Instant::now();
    loop {
        #[cfg(unix)]
        let attempt =
            rustix::fs::fcntl_lock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive)
                .map_err(io::Error::from);
        #[cfg(not(unix))]
        let attempt = file.try_lock().map_err(io::Error::from);
        match attempt {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::WouldBlock | io::ErrorKind::PermissionDenied
                ) => {}
            done => return Ok(done.map_err(Error::io("lock", name))?),
        }
        if began.elapsed() >= options.lock_timeout {
            return Err(Stop::locked(None, Some("another process")));
        }
        options.interrupt.guard(tokio::time::sleep(Duration::from_millis(100))).await?;
    }
}

pub(super) fn read(file: &mut File, name: &Path) -> Result<State, Error> {
    let refuse = |error: preapply_tfstate::Error| {
        Error::State(format!("cannot use {}: {error}", name.display()))
    };
    let size = file.metadata().map_err(Error::io("read", name))?.len();
    if size > MAX_BYTES {
        return Err(refuse(preapply_tfstate::Error::TooLarge));
    }
    let mut bytes = Vec::with_capacity(size.try_into().unwrap_or_default());
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io("read", name))?;
    State::parse(bytes).map_err(refuse)
}

/// Writes in place, as Terraform does: a new file would escape the lock.
pub(super) fn save(
    file: &mut File,
    name: &Path,
    draft: Draft,
    ledger: &mut Ledger,
) -> Result<(), Error> {
    let (before, after, edits) = draft.finish()?;
    let backup = ledger.journal.announce(&before, &after, edits, false)?;
    let attempt = ledger.attempt(Written::State(backup.clone()));
    let backup = backup.unwrap_or_default();
    let mut overwrite = || {
        file.rewind()?;
        after.write(BufWriter::with_capacity(1 << 16, &*file))?;
        let end = file.stream_position()?;
        file.set_len(end)?;
        file.sync_all()
    };
    overwrite().map_err(|cause| {
        Error::cannot(format!("write {} (its backup is {backup})", name.display()), cause)
    })?;
    ledger.settle(attempt, true);
    ledger.notes.push(format!("The file's backup is {backup}."));
    ledger.journal.finish()
}
