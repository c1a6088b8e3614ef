//! Makes plans: of the real state, or as a rehearsal of one that is not pushed yet.

use std::path::{Path, PathBuf};

use preapply_config::unstable::Configuration;
use preapply_core::Address;
use preapply_core::unstable::Plan;
use tempfile::TempDir;
use tokio::process::Command;

use crate::error::Error;
use crate::process::Streams;
use crate::saved_plan::{FileType, Mode, SavedPlan};
use crate::shadow::Shadow;
use crate::terraform::Terraform;
use crate::{diagnostics, plan_json};

const FILE: &str = "plan";

/// A plan, and the file that it is saved in until this is dropped.
pub struct Planned {
    /// What it says.
    pub plan: Plan,
    file: PathBuf,
    _folder: TempDir,
}

impl AsRef<Path> for Planned {
    fn as_ref(&self) -> &Path {
        &self.file
    }
}

impl Planned {
    /// Whether `plan` failed because `-target` left out a pending move, declared or implied.
    pub fn failed_for_targeting(plan: &Plan) -> bool {
        plan.failure.as_deref().is_some_and(diagnostics::is_about_targeting)
    }
}

impl Terraform {
    /// Plans `stage`, in place of the user's own targets; if that is empty, as the user would. A plan
    /// that fails is no error here: some repairs cure that.
    pub async fn plan(&self, stage: &[Address]) -> Result<Planned, Error> {
        let (mut command, args) = (self.plan_command(), self.plan_args(stage));
        args.pass_all(command.arg(self.lock_flag()));
        self.finish_plan(command, self.command("show"), args.is_targeted()).await
    }

    /// Plans as if `state` had been pushed, and has the provider refresh the entries in `seeds`.
    /// Unless `only` is empty, other resources are left out if Terraform allows it.
    pub async fn rehearse(
        &self,
        configuration: &Configuration,
        state: &[u8],
        stage: &[Address],
        seeds: &[&Address],
        only: &[Address],
    ) -> Result<Planned, Error> {
        let shadow = Shadow::new(self, configuration, state).await?;
        let plan = |targets: &[Address]| {
            let mut args = self.plan_args(stage);
            let is_targeted = args.is_targeted();
            if args.names_targets() {
                seeds.iter().for_each(|address| args.target(address));
            }
            targets.iter().for_each(|address| args.target(address));
            let mut command = shadow.enter(self.plan_command());
            args.pass_all(&mut command);
            command.args(shadow.state_flags()).args(seeds.first().map(|_| "-refresh=true"));
            self.finish_plan(command, shadow.enter(self.command("show")), is_targeted)
        };
        let narrow = plan(only).await?;
        if only.is_empty() || !Planned::failed_for_targeting(&narrow.plan) {
            Ok(narrow)
        } else {
            plan(&[]).await
        }
    }

    /// Plans `targets` from a `state` that has made-up values, and so must not be refreshed.
    pub async fn plan_unrefreshed(
        &self,
        configuration: &Configuration,
        state: &[u8],
        targets: impl Iterator<Item = &Address>,
    ) -> Result<Plan, Error> {
        let shadow = Shadow::new(self, configuration, state).await?;
        let mut command = shadow.enter(self.plan_command());
        self.args.pass_variables(command.args(shadow.state_flags()).arg("-refresh=false"));
        command.args(targets.map(|address| format!("-target={address}")));
        Ok(self.finish_plan(command, shadow.enter(self.command("show")), true).await?.plan)
    }

    /// Reads a plan that was saved earlier.
    pub async fn show(&self, file: &Path) -> Result<Plan, Error> {
        let (name, engine) =
            (file.file_name().unwrap_or_default().display(), self.engine.command());
        let refuse = |why: String| Err(Error::Setup(format!("{name} {why}")));
        let mode = match FileType::of(file)? {
            FileType::Json => {
                return refuse(format!(
                    "is JSON, and not a plan that can be applied; pass the file that `{engine} plan -out` saves"
                ));
            }
            FileType::Other => {
                return refuse(format!(
                    "is not a plan; pass the file that `{engine} plan -out` saves"
                ));
            }
            FileType::Encrypted if !self.engine.is_opentofu => {
                return refuse(
                    "is a plan that OpenTofu has encrypted; pass --terraform tofu".into(),
                );
            }
            FileType::Encrypted => None,
            FileType::Archive => Some(SavedPlan::open(file)?),
        };
        let mode = mode.as_ref().and_then(SavedPlan::mode);
        let version = self.engine.version.to_string();
        if let Some(other) = mode.map(|it| &it.version).filter(|it| {
            !it.starts_with(&version) || it[version.len()..].starts_with(char::is_numeric)
        }) {
            return refuse(format!(
                "was made by version {other}, and this {engine} is {version}; only the same one reads it, so pass that with --terraform"
            ));
        } else if mode.is_some_and(Mode::is_refresh_only) {
            return refuse(
                "is a -refresh-only plan, which changes no object and needs no check".into(),
            );
        }
        let mut plan = match self.read_plan(self.command("show"), file).await {
            Err(Error::Failed { output, .. }) if mode.is_none() => {
                return refuse(format!(
                    "is encrypted, and cannot be opened; give this run its key, in the `encryption` block or TF_ENCRYPTION:\n{output}"
                ));
            }
            read => read?,
        };
        plan.is_saved = true;
        plan.is_destroy = mode.map_or(self.args.is_destroy(), Mode::is_destroy);
        plan.is_targeted = mode.map_or(self.args.is_targeted(), |it| {
            !it.targets.is_empty() || !it.exclusions.is_empty()
        });
        Ok(plan)
    }

    pub(crate) fn plan_command(&self) -> Command {
        let mut command = self.bare_command("plan");
        command.args(["-input=false", "-no-color"]);
        // Terraform and its providers spend much of a plan collecting garbage. docs/performance.md has the cost.
        if ["GOGC", "GOMEMLIMIT"].iter().all(|name| std::env::var_os(name).is_none()) {
            command.env("GOGC", "200");
        }
        command
    }

    async fn finish_plan(
        &self,
        mut plan: Command,
        show: Command,
        is_targeted: bool,
    ) -> Result<Planned, Error> {
        let folder = self.scratch.folder()?;
        let file = folder.path().join(FILE);
        plan.arg("-detailed-exitcode").arg("-out").arg(&file);
        let exit = self.run(plan, Streams::Quiet).await?;

        // A crash of Terraform ends with 2 as well, but saves no plan.
        let has_succeeded = matches!(exit.code, Some(0 | 2)) && file.exists()
            // Terraform 1.15 reports a missing -var-file, and then plans without it.
            && !exit.stderr.lines().any(|line| line.starts_with("Error: "));
        let mut plan = if has_succeeded {
            self.read_plan(show, &file).await?
        } else if let Some(locked) = diagnostics::held_lock(&exit.stderr) {
            return Err(locked);
        } else {
            // Newer releases save as much as they had planned.
            let partial = if file.exists() { self.read_plan(show, &file).await.ok() } else { None };
            let mut plan = partial.unwrap_or_default();
            plan.failure = Some(exit.stderr);
            plan
        };
        plan.has_changes = exit.code == Some(2);
        (plan.is_targeted, plan.is_destroy) = (is_targeted, self.args.is_destroy());
        Ok(Planned { plan, file, _folder: folder })
    }

    async fn read_plan(&self, mut show: Command, file: &Path) -> Result<Plan, Error> {
        show.args(["-json", "-no-color"]).arg(file);
        let json = self.succeed(show, Streams::Capture).await?;
        plan_json::parse(&json).ok_or_else(|| {
            let engine = self.engine.command();
            Error::Setup(format!(
                "{} is not a plan that preapply can read, or is nested deeper than 128 levels; save one with `{engine} plan -out`",
                file.display()
            ))
        })
    }
}
