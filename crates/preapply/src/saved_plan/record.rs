//! What preapply adds to a plan that it saves: digests of the inputs that Terraform leaves out.
//! Terraform passes over the extra member of the archive.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Cursor};
use std::path::Path;

use preapply_core::Address;
use preapply_engine::unstable::{Error, Observation, Source};
use preapply_picture::unstable::options;
use preapply_terraform::unstable::SavedPlan;
use serde::{Deserialize, Serialize};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::chart::{Digests, digest, digests};
use crate::policy_file;

const MEMBER: &str = "preapply.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    format_version: u64,
    /// The digest of `preapply.toml`, if there was one.
    policy_file: Option<String>,
    charts: Vec<Chart>,
}

#[derive(Deserialize, Serialize)]
struct Chart {
    /// Relative to the root module.
    path: String,
    fetches_dependencies: bool,
    releases: Vec<Address>,
    files: Digests,
}

/// The plan that is `seen`, and saved in `file`, with its record of the root module `dir`.
pub(crate) fn with_record(file: &Path, seen: &Observation, dir: &Path) -> io::Result<Vec<u8>> {
    let plan = fs::read(file)?;
    let is_encrypted = !plan.starts_with(b"PK");
    if is_encrypted || SavedPlan::member(file, MEMBER).is_some() {
        return Ok(plan);
    }
    let record = Record::of(seen, dir)?;
    if record.charts.is_empty() && record.policy_file.is_none() && seen.source != Source::Planned {
        return Ok(plan);
    }
    let mut archive = ZipWriter::new_append(Cursor::new(plan))?;
    archive.start_file(MEMBER, SimpleFileOptions::default())?;
    serde_json::to_writer(&mut archive, &record)?;
    Ok(archive.finish()?.into_inner())
}

impl Record {
    /// That of the plan in `file`, if preapply has saved it.
    pub(super) fn read(file: &Path) -> Result<Option<Self>, Error> {
        let parse = |json: Vec<u8>| {
            let record = serde_json::from_slice::<Self>(&json).ok();
            record.filter(|it| it.format_version == FORMAT_VERSION).ok_or_else(|| {
                Error::Input(format!(
                    "{} has a {MEMBER} that this release cannot read; use the release of preapply \
                     that saved it, or plan again",
                    file.display()
                ))
            })
        };
        SavedPlan::member(file, MEMBER).map(parse).transpose()
    }

    pub(super) fn has_other_policy_than(&self, dir: &Path) -> bool {
        self.policy_file != policy_digest(dir)
    }

    /// For each release whose chart is recorded, the files of it that have changed since.
    pub(super) fn edits_in(&self, dir: &Path) -> Result<BTreeMap<Address, Vec<String>>, Error> {
        let mut edits = BTreeMap::new();
        for Chart { path, fetches_dependencies, releases, files } in &self.charts {
            let path = dir.join(path);
            let today = digests(&path, *fetches_dependencies).map_err(Error::io("read", &path))?;
            let is_edited = |name: &&String| match (files.get(*name), today.get(*name)) {
                // The provider fetches it where it is missing.
                (None, _) | (_, None) if *fetches_dependencies && name.ends_with(".tgz") => false,
                (then, now) => then != now,
            };
            let names: BTreeSet<&String> = files.keys().chain(today.keys()).collect();
            let edited = Vec::from_iter(names.into_iter().filter(is_edited).cloned());
            edits.extend(releases.iter().map(|it| (it.clone(), edited.clone())));
        }
        Ok(edits)
    }

    pub(super) fn of(seen: &Observation, dir: &Path) -> io::Result<Self> {
        let mut by_chart = BTreeMap::<_, Vec<_>>::new();
        for step in seen.objects.releases().filter(|it| it.is_planned && it.holds_afterwards()) {
            let options = options(step);
            if let Some(path) = options.local_chart {
                let chart = (path, options.updates_dependencies);
                by_chart.entry(chart).or_default().push(step.address.clone());
            }
        }
        let mut charts = Vec::new();
        for ((path, fetches_dependencies), releases) in by_chart {
            let files = digests(&dir.join(&path), fetches_dependencies)?;
            if !files.is_empty() {
                charts.push(Chart { path, fetches_dependencies, releases, files });
            }
        }
        Ok(Self { format_version: FORMAT_VERSION, policy_file: policy_digest(dir), charts })
    }
}

fn policy_digest(dir: &Path) -> Option<String> {
    fs::File::open(dir.join(policy_file::NAME)).and_then(digest).ok()
}
