//! `.preapply/`: a folder for each run that wrote state, with its backups and its record.

mod edit;
mod record;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::{self, BufWriter, Write as _};
use std::path::{Path, PathBuf};
use std::{fs, time};

use preapply_core::Address;
use preapply_tfstate::State;

pub(crate) use edit::{Edit, Move, Refusal, SavedField};
use record::Record;
pub(crate) use record::{Standing, Write};

use crate::Error;

const FOLDER: &str = ".preapply";
const RECORD: &str = "record.json";
const RUNS_KEPT: usize = 20;

/// The writes of one run.
pub(crate) struct Journal {
    root: PathBuf,
    /// `None` until the first write.
    folder: Option<PathBuf>,
    record: Record,
    /// An encrypted state as it was before each unverified write. It has no other backup.
    originals: HashMap<usize, State>,
}

impl Journal {
    /// A journal for a new run in the root module `dir`. It makes no file yet.
    pub(crate) fn new(dir: &Path) -> Self {
        Self {
            root: dir.join(FOLDER),
            folder: None,
            record: Record::new(),
            originals: HashMap::new(),
        }
    }

    /// The last run that wrote to the state of this `lineage`.
    pub(crate) fn latest(dir: &Path, lineage: &str) -> Result<Option<Self>, Error> {
        let journal = Self::new(dir);
        for (_, folder) in journal.runs().into_iter().rev() {
            let path = folder.join(RECORD);
            let record = match fs::read(&path) {
                // A run that was killed before its record was written has pushed nothing.
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                bytes => Record::parse(&bytes.map_err(Error::io("read", &path))?, &path)?,
            };
            if record.lineage == lineage && !record.writes.is_empty() {
                return Ok(Some(Self { folder: Some(folder), record, ..journal }));
            }
        }
        Ok(None)
    }

    /// Where the backups are, relative to the root module.
    pub(crate) fn location(&self) -> Option<String> {
        Some(format!("{FOLDER}/{}", self.folder.as_ref()?.file_name()?.to_string_lossy()))
    }

    /// The writes that stand as `selected`.
    pub(crate) fn writes(
        &self,
        selected: impl Fn(Standing) -> bool,
    ) -> impl Iterator<Item = &Write> {
        self.record.writes.iter().filter(move |write| selected(write.standing))
    }

    /// Puts on disk what is about to be written, and `before` too unless it `is_encrypted`.
    pub(crate) fn announce(
        &mut self,
        before: &State,
        after: &State,
        edits: Vec<Edit>,
        is_encrypted: bool,
    ) -> Result<(), Error> {
        let folder = match &self.folder {
            Some(folder) => folder.clone(),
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
        self.record.lineage = after.lineage().into();
        self.record.writes.push(Write::new(before.serial(), backup, edits, after));
        self.save()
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
    ) -> Result<Vec<Address>, Refusal> {
        let mut changed = Vec::new();
        // A write that left the serial as it was never arrived. But before Terraform 1.4, a remote
        // backend stores its first state at serial 0.
        let serial = state.serial();
        let arrived = |write: &Write| write.serial < serial || write.serial == 0;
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

    fn original(&self, position: usize, write: &Write) -> Option<State> {
        let backup = || {
            State::parse(fs::read(self.folder.as_ref()?.join(write.backup.as_ref()?)).ok()?).ok()
        };
        self.originals.get(&position).cloned().or_else(backup)
    }

    /// Runs are numbered, not dated: the clocks of two runners need not agree.
    fn runs(&self) -> Vec<(u64, PathBuf)> {
        let entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let mut runs: Vec<_> = entries
            .filter_map(|entry| {
                Some((
                    entry.file_name().to_str()?.strip_prefix("run-")?.parse().ok()?,
                    entry.path(),
                ))
            })
            .collect();
        runs.sort();
        runs
    }

    fn begin(&mut self) -> io::Result<PathBuf> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.root)?;
        fs::write(self.root.join(".gitignore"), "*\n")?;

        let runs = self.runs();
        for (_, old) in runs.iter().rev().skip(RUNS_KEPT - 1) {
            if let Err(error) = fs::remove_dir_all(old) {
                tracing::warn!("cannot remove {}: {error}", old.display());
            }
        }
        let mut number = runs.last().map_or(0, |(number, _)| *number);
        loop {
            number = number.wrapping_add(1);
            let folder = self.root.join(format!("run-{number:04}"));
            match builder.recursive(false).create(&folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => {
                    made?;
                    self.record.started =
                        humantime::format_rfc3339_seconds(time::SystemTime::now()).to_string();
                    return Ok(self.folder.insert(folder).clone());
                }
            }
        }
    }

    fn save(&self) -> Result<(), Error> {
        let Some(path) = self.folder.as_ref().map(|folder| folder.join(RECORD)) else {
            return Ok(());
        };
        write_private(&path, |out| Ok(serde_json::to_writer_pretty(out, &self.record)?))
            .map_err(Error::io("write", &path))
    }
}

/// Writes a file that only its owner can read, whole or not at all.
pub(crate) fn write_private(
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
