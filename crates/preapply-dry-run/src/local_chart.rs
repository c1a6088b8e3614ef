//! Reads a chart from a folder.

use std::fs;
use std::path::Path;

use preapply_helm::unstable::ChartFiles;

/// Helm's own limit for a whole chart.
const LARGEST: u64 = 100 << 20;

/// The files of the chart in `folder`, without its subcharts. `None` if there is no chart.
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
    Some(files)
}
