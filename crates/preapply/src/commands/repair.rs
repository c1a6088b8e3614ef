use std::path::{Path, PathBuf};
use std::{fs, io};

use super::conclude;
use crate::engine::{Repairer, Session, View};
use crate::error::Stop;
use crate::journal::{Standing, write_private};
use crate::{Error, Options, Report};

/// Waits, repairs and verifies, so that the next apply works. A second run writes nothing.
///
/// It is part of the apply, and belongs after any approval: if the change were abandoned, the old
/// configuration would destroy what this has adopted or renamed.
pub async fn repair(options: &Options) -> Result<Report, Error> {
    if options.import_blocks.is_some() {
        return Err(Error::Input(
            "--import-blocks is for check: repair writes the state itself".into(),
        ));
    }
    let work = async {
        let mut session = Session::open(options, Some(options.lock_timeout)).await?;
        let out = options
            .out
            .as_ref()
            .map(|file| destination(&session.terraform.dir, file))
            .transpose()?;
        let view = session.observe().await?;
        carry_out(session, view, out).await
    };
    conclude(options, work.await)
}

/// Repairs from `view` on, and saves the last plan as `out`.
pub(super) async fn carry_out(
    session: Session<'_>,
    view: View,
    out: Option<PathBuf>,
) -> Result<Report, Stop> {
    let mut repairer = Repairer::new(session);
    let result = repairer.run(view).await;
    let mut report = Report::new(repairer.findings());
    if repairer.journal.writes(Standing::is_in_effect).any(|write| !write.edits.is_empty()) {
        let folder = repairer.journal.location().unwrap_or_default();
        report.notes.push(format!("`preapply undo` takes back the state edits, from {folder}."));
    }
    match result {
        Err(stop) => report.findings.extend(stop.into_findings()?),
        Ok(View { planned, .. }) => {
            report.has_changes = Some(planned.plan.has_changes);
            if let Some(out) = out {
                let copy = |to: &mut dyn io::Write| {
                    io::copy(&mut fs::File::open(planned.file())?, to).map(drop)
                };
                write_private(&out, copy).map_err(Error::io("save the plan as", &out))?;
                let shown = repairer.session.options.out.as_deref().unwrap_or(&out);
                report.notes.push(format!("The plan to apply is saved as {}.", shown.display()));
                report.plan_file = Some(out);
            }
        }
    }
    Ok(report)
}

/// Finds out before any write that the plan has somewhere to go.
fn destination(dir: &Path, file: &Path) -> Result<PathBuf, Error> {
    let path = dir.join(file);
    if path.is_dir() {
        return Err(Error::Input(format!("--out {} is a folder; name a file", file.display())));
    }
    tempfile::tempfile_in(path.parent().unwrap_or(dir))
        .map_err(Error::io("save the plan as", file))?;
    Ok(path)
}
