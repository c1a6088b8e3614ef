//! Finds the records of earlier runs, and makes room for a new one.

use std::path::PathBuf;
use std::{fs, io, time};

use super::record::Record;
use super::{Journal, RECORD, folder_name};
use crate::error::Error;

pub(super) const RUNS_KEPT: usize = 20;

impl Journal {
    /// The runs beside this one that wrote to the state of `lineage` in `workspace`, newest first.
    /// Each record is read only when it is its turn, so that a damaged old one is in nobody's way.
    pub fn earlier_runs<'a>(
        &'a self,
        lineage: &'a str,
        workspace: &'a str,
    ) -> impl Iterator<Item = Result<Self, Error>> + 'a {
        let read = move |(number, folder): (u64, PathBuf)| {
            let path = folder.join(RECORD);
            let record = match fs::read(&path) {
                // A run that was killed before its record was written has pushed nothing.
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                bytes => Record::parse(&bytes.map_err(Error::io("read", &path))?, &path)?,
            };
            let is_ours = record.lineage == lineage
                && record.workspace.as_ref().is_none_or(|name| name == workspace)
                && !record.writes.is_empty();
            Ok(is_ours.then(|| Self {
                root: self.root.clone(),
                number: Some(number),
                record,
                originals: Default::default(),
            }))
        };
        self.runs().into_iter().rev().filter_map(move |run| read(run).transpose())
    }

    /// The run `number`, or else the last one, and then each stopped run that it went on from.
    pub fn chain(
        &self,
        lineage: &str,
        workspace: &str,
        number: Option<u64>,
    ) -> Result<Vec<Self>, Error> {
        let (mut chain, mut wanted) = (Vec::new(), number);
        for run in self.earlier_runs(lineage, workspace) {
            let run = run?;
            if wanted.is_none() || wanted == run.number {
                wanted = run.record.continues;
                chain.push(run);
                if wanted.is_none() {
                    break;
                }
            }
        }
        Ok(chain)
    }

    /// The last run and those that it went on from, if it was stopped.
    pub fn stopped_runs(&self, lineage: &str, workspace: &str) -> Result<Vec<Self>, Error> {
        let chain = self.chain(lineage, workspace, None)?;
        Ok(chain.into_iter().take_while(|run| run.record.stopped).collect())
    }

    /// Runs are numbered, not dated: the clocks of two runners need not agree.
    pub(super) fn runs(&self) -> Vec<(u64, PathBuf)> {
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

    pub(super) fn begin(&mut self) -> io::Result<PathBuf> {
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
            let folder = self.root.join(folder_name(number));
            match builder.recursive(false).create(&folder) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => {
                    made?;
                    self.record.started =
                        humantime::format_rfc3339_seconds(time::SystemTime::now()).to_string();
                    self.number = Some(number);
                    return Ok(folder);
                }
            }
        }
    }
}
