//! `.preapply/`: a folder for each run that wrote state, with its backups and its record.

mod edit;
mod record;
mod runs;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};

use preapply_core::Address;
use preapply_tfstate::State;

use crate::error::Error;
use record::Record;

pub(crate) use edit::{Edit, Irreversible, Move, SavedField};

pub(crate) use record::{RecordedPush, Standing};

const FOLDER: &str = ".preapply";
const RECORD: &str = "record.json";

/// The writes of one run.
#[derive(Default)]
pub struct Journal {
    root: PathBuf,
    /// `None` until the first write.
    number: Option<u64>,
    record: Record,
    /// An encrypted state as it was before each unverified write. It has no other backup.
    originals: HashMap<usize, State>,
}

impl Journal {
    /// A journal for a new run in the root module `dir`. It makes no file yet.
    pub fn new(dir: &Path) -> Self {
        Self { root: dir.join(FOLDER), ..Self::default() }
    }

    /// Where the backups are, relative to the root module.
    pub(crate) fn location(&self) -> Option<String> {
        Some(format!("{FOLDER}/{}", folder_name(self.number?)))
    }

    /// What `undo --run` calls it.
    pub fn number(&self) -> Option<u64> {
        self.number
    }

    /// When it first wrote, in RFC 3339.
    pub fn started(&self) -> &str {
        &self.record.started
    }

    /// Names the workspace that is being written to.
    pub(crate) fn belongs_to(&mut self, workspace: &str) {
        self.record.workspace = Some(workspace.into());
    }

    pub(crate) fn knows_its_workspace(&self) -> bool {
        self.record.workspace.is_some()
    }

    /// Says that this run goes on from a `stopped` one, so that `undo` takes both back.
    pub(crate) fn continues(&mut self, stopped: Option<&Self>) {
        self.record.continues = stopped.and_then(Self::number);
    }

    /// Says that nothing of this run is left for a later one to do.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.record.stopped = false;
        self.mark(Standing::is_unverified, Standing::Verified)
    }

    /// Whether `undo` would have something to take back.
    pub fn has_edits_in_effect(&self) -> bool {
        self.writes(Standing::is_in_effect).any(|write| !write.edits.is_empty())
    }

    /// The writes that stand as `selected`.
    pub(crate) fn writes(
        &self,
        selected: impl Fn(Standing) -> bool,
    ) -> impl Iterator<Item = &RecordedPush> {
        self.record.writes.iter().filter(move |write| selected(write.standing))
    }

    /// Puts on disk what is about to be written, and `before` too unless it `is_encrypted`.
    /// Returns where that backup is.
    pub fn announce(
        &mut self,
        before: &State,
        after: &State,
        edits: Vec<Edit>,
        is_encrypted: bool,
    ) -> Result<Option<String>, Error> {
        let folder = match self.folder() {
            Some(folder) => folder,
            None => self.begin().map_err(Error::io("write to", &self.root))?,
        };
        let backup =
            (!is_encrypted).then(|| format!("before-{}.tfstate", self.record.writes.len() + 1));
        if let Some(path) = backup.as_ref().map(|name| folder.join(name)) {
            write_private(&path, |out| before.write(out))
                .map_err(Error::io("write the backup", &path))?;
        }
        if is_encrypted {
            self.originals.insert(self.record.writes.len(), before.clone());
        }
        // A second try goes on with a journal that was finished.
        (self.record.lineage, self.record.stopped) = (after.lineage().into(), true);
        let shown =
            self.location().zip(backup.as_ref()).map(|(folder, name)| format!("{folder}/{name}"));
        self.record.writes.push(RecordedPush::new(before.serial(), backup, edits, after));
        self.save().map(|()| shown)
    }

    /// Forgets the write that was just announced: it was refused.
    pub(crate) fn retract(&mut self) -> Result<(), Error> {
        self.record.writes.pop();
        self.save()
    }

    /// Gives the `selected` writes another standing.
    pub(crate) fn mark(
        &mut self,
        selected: impl Fn(Standing) -> bool,
        standing: Standing,
    ) -> Result<(), Error> {
        self.record
            .writes
            .iter_mut()
            .filter(|write| selected(write.standing))
            .for_each(|write| write.standing = standing);
        self.originals.clear();
        self.save()
    }

    /// A remote backend gives the first state that it stores a lineage of its own.
    pub(crate) fn follow(&mut self, state: &State) -> Result<(), Error> {
        if self.record.lineage == state.lineage() {
            return Ok(());
        }
        self.record.lineage = state.lineage().into();
        self.save()
    }

    /// Reverses the `selected` writes in `state`, last first, and returns the addresses it changed.
    pub(crate) fn take_back(
        &self,
        state: &mut State,
        selected: impl Fn(Standing) -> bool,
    ) -> Result<Vec<Address>, Irreversible> {
        let mut changed = Vec::new();
        // A write that left the serial as it was never arrived. But before Terraform 1.4, a remote
        // backend stores its first state at serial 0.
        let serial = state.serial();
        let arrived = |write: &RecordedPush| write.serial < serial || write.serial == 0;
        for (position, write) in self
            .record
            .writes
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, write)| selected(write.standing) && arrived(write))
        {
            let original = write.needs_original().then(|| self.original(position, write)).flatten();
            changed.extend(write.take_back(state, original.as_ref())?);
        }
        changed.sort();
        changed.dedup();
        Ok(changed)
    }

    fn original(&self, position: usize, write: &RecordedPush) -> Option<State> {
        let backup =
            || State::parse(fs::read(self.folder()?.join(write.backup.as_ref()?)).ok()?).ok();
        self.originals.get(&position).cloned().or_else(backup)
    }

    fn folder(&self) -> Option<PathBuf> {
        Some(self.root.join(folder_name(self.number?)))
    }

    fn save(&self) -> Result<(), Error> {
        let Some(path) = self.folder().map(|folder| folder.join(RECORD)) else {
            return Ok(());
        };
        write_private(&path, |out| Ok(serde_json::to_writer_pretty(out, &self.record)?))
            .map_err(Error::io("write", &path))
    }
}

fn folder_name(number: u64) -> String {
    format!("run-{number:04}")
}

/// Writes a file that only its owner can read, whole or not at all.
pub fn write_private(
    path: &Path,
    fill: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> io::Result<()> {
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    let mut out = BufWriter::with_capacity(1 << 16, file.as_file());
    fill(&mut out)?;
    out.flush()?;
    drop(out);
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
