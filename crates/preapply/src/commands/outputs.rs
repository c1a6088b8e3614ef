//! The files that a run leaves: the plan of `--out`, and the reports of `--report`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use preapply_core::unstable::shell_word;
use preapply_engine::unstable::{Error, Ledger, PlanFile, write_private};
use preapply_report::unstable::{Format, Report};

use super::ending::Ending;
use crate::Options;

/// Removes the `--out` file, unless it is a plan that was given: after a failure, a pipeline must
/// find nothing there to apply.
pub fn remove_plan(options: &Options) -> Result<(), Error> {
    let Some(name) = &options.out else { return Ok(()) };
    let out = options.dir.join(name);
    if !out.is_file() || is_given_plan(options, &out) {
        return Ok(());
    }
    fs::remove_file(out).map_err(Error::io("remove the earlier plan", name))
}

/// Writes `report` in each format that `options` ask for. If that fails, it becomes the report's error.
pub fn write_reports(options: &Options, report: &mut Report) -> Option<Error> {
    let write = |(format, file): &(Format, PathBuf)| {
        fs::write(report_path(options, file)?, report.render(*format))
            .map_err(Error::io("write the report", file))
    };
    let error =
        options.reports.iter().map(write).fold(None, |first, written| first.or(written.err()))?;
    // The error to tell of is the first one.
    let _ = remove_plan(options);
    report.error.get_or_insert_with(|| error.to_string());
    report.plan_file = None;
    Some(error)
}

/// Finds out before any write that each file has somewhere to go.
pub(super) fn prepare(options: &Options) -> Result<(), Error> {
    remove_plan(options)?;
    if let Some(file) = options.out.as_ref().filter(|_| options.dir.is_dir()) {
        destination(options, "--out", "save the plan as", file)?;
    }
    options.reports.iter().try_for_each(|(_, file)| report_path(options, file).map(drop))
}

/// Copies `plan` to where `--out` says, if it says so.
pub(super) fn save_plan(
    options: &Options,
    ledger: &mut Ledger,
    plan: Option<PlanFile>,
) -> Result<Ending, Error> {
    let Some((name, plan)) = options.out.as_ref().zip(plan) else { return Ok(Ending::Usual) };
    let out = dunce::canonicalize(&options.dir).map_err(Error::io("use", &options.dir))?.join(name);
    let copy = |to: &mut dyn io::Write| io::copy(&mut fs::File::open(&*plan)?, to).map(drop);
    write_private(&out, copy).map_err(Error::io("save the plan as", &out))?;
    let name = name.display();
    ledger.notes.push(format!(
        "The plan to apply is saved as {name}. `terraform show {}` prints it.",
        shell_word(&name)
    ));
    Ok(Ending::Saved(out))
}

fn report_path(options: &Options, file: &Path) -> Result<PathBuf, Error> {
    let path = destination(options, "--report", "write the report", file)?;
    if is_given_plan(options, &path) || options.out.as_deref() == Some(file) {
        return Err(Error::Input(format!(
            "--report would overwrite the plan {}; name another file",
            file.display()
        )));
    }
    Ok(path)
}

fn destination(options: &Options, flag: &str, action: &str, file: &Path) -> Result<PathBuf, Error> {
    let path = options.dir.join(file);
    if path.is_dir() {
        return Err(Error::Input(format!("{flag} {} is a folder; name a file", file.display())));
    } else if path.is_file() || !path.exists() {
        tempfile::tempfile_in(path.parent().unwrap_or(&options.dir))
            .map_err(Error::io(action, file))?;
    }
    Ok(path)
}

fn is_given_plan(options: &Options, path: &Path) -> bool {
    let real = |path: &Path| fs::canonicalize(path).ok();
    real(path).is_some_and(|path| {
        options
            .expect
            .iter()
            .chain(&options.plan)
            .any(|it| real(&options.dir.join(it)).as_ref() == Some(&path))
    })
}
