//! The files that a run leaves. None takes the place of anything but an earlier one of its kind.

use std::path::{Path, PathBuf};
use std::{fs, io};

use preapply_core::unstable::shell_word;
use preapply_engine::unstable::{Error, Ledger, Observation, write_private};
use preapply_report::unstable::{Format, Report, is_report};
use preapply_terraform::unstable::SavedPlan;

use super::ending::Ending;
use crate::Options;
use crate::saved_plan::with_record;

/// How the names of the files end that Terraform or preapply would read as input.
const INPUTS: [&str; 11] = [
    ".tf",
    ".tf.json",
    ".tofu",
    ".tofu.json",
    ".tfvars",
    ".tfvars.json",
    ".tfstate",
    ".tfstate.backup",
    ".hcl",
    ".tftest.json",
    "preapply.toml",
];

/// A kind of file that a flag names.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Output {
    Plan,
    Report,
    ImportBlocks,
}

/// The first line of the file of `--import-blocks`.
pub(super) const IMPORT_HEADER: &str =
    "# Written by `preapply check --import-blocks`. Delete this file after the apply.";

impl Output {
    /// Where `name` is, if writing there loses nothing.
    pub(super) fn path(self, dir: &Path, name: &Path) -> Result<PathBuf, Error> {
        let (flag, kind, action) = match self {
            Self::Plan => ("--out", "a saved plan", "save the plan as"),
            Self::Report => ("--report", "a report of preapply's", "write the report"),
            Self::ImportBlocks => ("--import-blocks", "a file that preapply wrote", "write"),
        };
        let refuse = |why: &str| Err(Error::Input(format!("{flag} {} {why}", name.display())));
        let path = dir.join(name);
        let text = || fs::read(&path).map(|it| String::from_utf8_lossy(&it).into_owned());
        let is_replaceable = match (fs::metadata(&path), self) {
            (Ok(found), _) if found.is_dir() => return refuse("is a folder; name a file"),
            // Such as /dev/stdout.
            (Ok(found), Self::Report) if !found.is_file() => return Ok(path),
            (Err(_), _) => true,
            (Ok(found), _) if !found.is_file() => false,
            (Ok(found), Self::Plan) => found.len() == 0 || SavedPlan::is_one(&path),
            (Ok(_), _) => match text().map_err(Error::io("read", name))? {
                text if text.trim().is_empty() => true,
                text if self == Self::Report => is_report(&text),
                text => text.lines().any(|line| line == IMPORT_HEADER),
            },
        };
        if !is_replaceable {
            return refuse(&format!("is not {kind}, so it is left as it is; name another file"));
        } else if self.would_be_read(&path) {
            return refuse("would be read as configuration or state; name another file");
        }
        tempfile::tempfile_in(path.parent().unwrap_or(dir)).map_err(Error::io(action, name))?;
        Ok(path)
    }

    /// By its own name, or by that of a file which it is a link to.
    fn would_be_read(self, path: &Path) -> bool {
        const MAX_LINKS: usize = 40;
        let target = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        std::iter::successors(Some(path.to_owned()), target).take(MAX_LINKS).any(|path| {
            let name = path.to_string_lossy().to_lowercase();
            match INPUTS.into_iter().find(|end| name.ends_with(end)) {
                Some(".tf") => self != Self::ImportBlocks,
                // OpenTofu would read it in place of that one.
                Some(".tofu") => self != Self::ImportBlocks || path.with_extension("tf").exists(),
                other => other.is_some(),
            }
        })
    }
}

/// Removes an earlier plan at `--out`, unless it is one that was given: after a failure, a pipeline
/// must find nothing there to apply.
pub fn remove_plan(options: &Options) -> Result<(), Error> {
    let Some(name) = &options.out else { return Ok(()) };
    let out = options.dir.join(name);
    let is_empty = || fs::metadata(&out).is_ok_and(|it| it.is_file() && it.len() == 0);
    let is_given = [&options.expect, &options.plan].into_iter().any(|it| is_out(options, it));
    if is_given || !(SavedPlan::is_one(&out) || is_empty() && !Output::Plan.would_be_read(&out)) {
        return Ok(());
    }
    fs::remove_file(out).map_err(Error::io("remove the earlier plan", name))
}

/// Whether `--out` leads to the same file as `other`.
pub(super) fn is_out(options: &Options, other: &Option<PathBuf>) -> bool {
    let real = |name: &Option<PathBuf>| fs::canonicalize(options.dir.join(name.as_ref()?)).ok();
    real(other).is_some_and(|it| Some(it) == real(&options.out))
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
pub fn prepare(options: &Options) -> Result<(), Error> {
    remove_plan(options)?;
    if let Some(file) = options.out.as_ref().filter(|_| options.dir.is_dir()) {
        Output::Plan.path(&options.dir, file)?;
    }
    options.reports.iter().try_for_each(|(_, file)| report_path(options, file).map(drop))
}

/// Copies the plan that is `seen` to where `--out` says, if it says so.
pub(super) fn write_plan(options: &Options, seen: &Observation) -> Result<Option<PathBuf>, Error> {
    let Some((name, plan)) = options.out.as_ref().zip(seen.file.as_deref()) else {
        return Ok(None);
    };
    let dir = dunce::canonicalize(&options.dir).map_err(Error::io("use", &options.dir))?;
    let out = Output::Plan.path(&dir, name)?;
    let copy = |to: &mut dyn io::Write| to.write_all(&with_record(plan.as_ref(), seen, &dir)?);
    write_private(&out, copy).map_err(Error::io("save the plan as", &out))?;
    Ok(Some(out))
}

/// The same for a plan that is ready to apply.
pub(super) fn save_plan(
    options: &Options,
    ledger: &mut Ledger,
    seen: &Observation,
) -> Result<Ending, Error> {
    let Some((name, out)) = options.out.as_ref().zip(write_plan(options, seen)?) else {
        return Ok(Ending::Usual);
    };
    let name = name.display();
    ledger.notes.push(format!(
        "The plan to apply is saved as {name}. `terraform show {}` prints it.",
        shell_word(&name)
    ));
    Ok(Ending::Saved(out))
}

fn report_path(options: &Options, file: &Path) -> Result<PathBuf, Error> {
    if options.out.as_deref() == Some(file) {
        let name = file.display();
        return Err(Error::Input(format!(
            "--report would overwrite the plan {name}; name another file"
        )));
    }
    Output::Report.path(&options.dir, file)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn no_output_takes_the_place_of_configuration_or_state() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        let files = [
            ("main.tf", "locals {}"),
            ("values.yaml", "colour: blue"),
            ("state.json", r#"{"version": 4, "serial": 1, "lineage": "l"}"#),
            ("sealed", r#"{"serial": 1, "lineage": "l", "encrypted_data": "x"}"#),
            ("code.zip", "PK\x05\x06\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
            ("terraform.tfstate", ""),
        ];
        files.iter().for_each(|(name, text)| fs::write(at(name), text).unwrap());
        symlink("main.tf", at("link")).unwrap();
        symlink("absent.tfstate", at("broken-link")).unwrap();
        fs::hard_link(at("main.tf"), at("hard-link")).unwrap();
        let others =
            ["link", "broken-link", "hard-link", "new.tfvars", "main.tofu", "preapply.toml", "."];
        for name in files.iter().map(|(name, _)| *name).chain(others) {
            for output in [Output::Plan, Output::Report, Output::ImportBlocks] {
                let error = output.path(folder.path(), name.as_ref()).unwrap_err();
                assert!(matches!(error, Error::Input(why) if why.contains(name)), "{name}");
            }
            let (dir, out) = (folder.path().into(), Some(name.into()));
            remove_plan(&Options { dir, out, ..Options::default() }).unwrap();
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), files.len() + 3);
    }

    #[test]
    fn each_output_replaces_its_own_kind_or_an_empty_file() {
        let folder = tempfile::tempdir().unwrap();
        let outputs = [
            (Output::Plan, r#"{"meta": {}, "encrypted_data": "x"}"#.into()),
            (Output::Report, Report::default().to_json()),
            (Output::ImportBlocks, format!("{IMPORT_HEADER}\r\n")),
        ];
        let allows = |output: Output| output.path(folder.path(), "file".as_ref()).is_ok();
        assert!(outputs.iter().all(|(output, _)| allows(*output)));
        for (writer, text) in &outputs {
            fs::write(folder.path().join("file"), text).unwrap();
            assert!(
                outputs.iter().all(|(output, _)| allows(*output) == (output == writer)),
                "{text}"
            );
        }
        fs::write(folder.path().join("file"), "").unwrap();
        assert!(outputs.iter().all(|(output, _)| allows(*output)));
    }
}
