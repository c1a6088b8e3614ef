//! Reads a chart from a folder, and writes one to a folder.

use std::path::{Component, Path};
use std::{fs, io};

use preapply_helm::unstable::{ChartFiles, documents};
use serde_json::Value;
use tempfile::TempDir;

/// Helm's own limit for a whole chart.
const LARGEST: u64 = 100 << 20;

/// The files of the chart in `folder`, and of each subchart only its name. `None` if there is no chart.
pub fn read_chart(folder: &Path) -> Option<ChartFiles> {
    let (mut files, mut room) = (ChartFiles::new(), LARGEST);
    fs::metadata(folder.join("Chart.yaml")).ok()?;
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() != 1
            || !["charts", ".git", ".terraform"].iter().any(|it| entry.file_name() == *it)
    };
    for entry in walkdir::WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_own) {
        let entry = entry.ok()?;
        if entry.file_type().is_file() {
            room = room.checked_sub(entry.metadata().ok()?.len())?;
            let name = entry.path().strip_prefix(folder).ok()?.to_str()?.replace('\\', "/");
            files.insert(name, fs::read(entry.path()).ok()?);
        }
    }
    for subchart in fs::read_dir(folder.join("charts")).into_iter().flatten().flatten() {
        files.insert(format!("charts/{}", subchart.file_name().to_string_lossy()), Vec::new());
    }
    Some(files)
}

/// A private folder with `files`, and with the subcharts of the chart in `today`.
pub(crate) fn write_chart(mut files: ChartFiles, today: Option<&Path>) -> io::Result<TempDir> {
    if let Some(today) = today {
        let subcharts = walkdir::WalkDir::new(today.join("charts")).follow_links(true);
        for entry in subcharts.into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let name = entry.path().strip_prefix(today).map_err(io::Error::other)?;
            files.insert(name.to_string_lossy().into(), fs::read(entry.path())?);
        }
        // A record names a subchart by its alias, under which Helm would not find it.
        let declared = documents::<Value>(&fs::read_to_string(today.join("Chart.yaml"))?);
        let stored = files.entry("Chart.yaml".into()).or_default();
        if let (Value::Object(mut chart), Some([declared, ..])) =
            (serde_json::from_slice(stored)?, declared.as_deref())
        {
            chart.insert("dependencies".into(), declared["dependencies"].clone());
            *stored = serde_json::to_vec(&chart)?;
        }
    }
    let folder = TempDir::with_prefix("preapply-")?;
    // Whoever may write a record could name any path in it.
    let is_within =
        |name: &String| Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
    for (name, bytes) in files.iter().filter(|(name, _)| is_within(name)) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, bytes)?;
    }
    Ok(folder)
}
