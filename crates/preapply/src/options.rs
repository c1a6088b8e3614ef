//! What a run may do, and where.

use std::path::{Path, PathBuf};
use std::time::Duration;

use preapply_core::Rule;
use preapply_core::unstable::{Policy, RuleScope, shell_word};
use preapply_report::unstable::{Caller, Format};
use preapply_terraform::unstable::PlanArgs;

use crate::{Error, Interrupt};

/// The settings of a run. Each field is the command line flag of the same name.
///
/// The files that are read and written are relative to `dir`, as Terraform's own paths are. A
/// `preapply.toml` there adds to `adopt`, `reconcile`, `skip`, `deny` and `strict`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The root module (`-C`). Default: the current directory.
    pub dir: PathBuf,
    /// The binary. Default: the one behind a setup action's wrapper, else `terraform`, else `tofu`.
    pub terraform: Option<PathBuf>,
    /// A kubeconfig to use in place of the provider's connection.
    pub kubeconfig: Option<PathBuf>,
    /// Contexts to use, each as `NAME` or `ALIAS=NAME`.
    pub contexts: Vec<String>,
    /// The limit for each wait on the cluster. Default: 2 minutes.
    pub timeout: Duration,
    /// The limit for each wait on the state lock. Default: 30 seconds.
    pub lock_timeout: Duration,
    /// The addresses that may be adopted. `*` is the only wildcard.
    pub adopt: Vec<String>,
    /// The addresses that the apply is to send again if they have drifted. `*` is the only wildcard.
    pub reconcile: Vec<String>,
    /// Whether the report shows the values of changed fields, and not only their paths.
    pub diff: bool,
    /// Whether long-lived tokens may be created.
    pub create_tokens: bool,
    /// Whether `.tf` files may be edited.
    pub fix_config: bool,
    /// Whether [`repair`](crate::repair) may apply what the rest of the plan needs first.
    pub apply_first: bool,
    /// How long a Helm release must have been pending before it may be marked failed. Default: never.
    pub unstick_after: Option<Duration>,
    /// Whether to send no dry-run requests, which leaves every write unchecked.
    pub no_dry_run: bool,
    /// A saved plan for [`check`](crate::check) to judge, in place of making one.
    pub plan: Option<PathBuf>,
    /// Files to write the report to as well, however the run ends: `--report FORMAT=FILE`.
    pub reports: Vec<(Format, PathBuf)>,
    /// Where to leave the plan to apply, if the run ends ready.
    pub out: Option<PathBuf>,
    /// An approved saved plan, which today's may not exceed.
    pub expect: Option<PathBuf>,
    /// Where [`check`](crate::check) writes `import` and `removed` blocks.
    pub import_blocks: Option<PathBuf>,
    /// Rules to turn off.
    pub skip: Vec<Rule>,
    /// Rules whose warnings count as blocked.
    pub deny: Vec<Rule>,
    /// Rules to turn off at the addresses that match a pattern: `--skip RULE=PATTERN`.
    pub skip_at: Vec<(Rule, String)>,
    /// Rules whose warnings count as blocked at such addresses: `--deny RULE=PATTERN`.
    pub deny_at: Vec<(Rule, String)>,
    /// Whether warnings count as blocked.
    pub strict: bool,
    /// Whether [`apply`](crate::apply) may apply a plan that nobody has seen.
    pub auto_approve: bool,
    /// How often it may try again, after a failure whose cause has cleared. Default: 2.
    pub retries: u32,
    /// Whether it logs the last lines of a container that has failed. They may hold secrets.
    pub logs: bool,
    /// Arguments for every plan, such as `-var-file=prod.tfvars`.
    pub plan_args: Vec<String>,
    /// Stops the run at the next safe point.
    pub interrupt: Interrupt,
    pub(crate) terminal: Terminal,
}

/// What the command line knows of the person before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terminal {
    /// Whether there is one to ask for approval.
    pub(crate) asks: bool,
    /// Whether standard error takes colours.
    pub(crate) is_coloured: bool,
    pub(crate) width: Option<usize>,
}

/// The workspace that Terraform would use in the root module `dir`.
pub fn workspace(dir: &Path) -> String {
    preapply_terraform::unstable::workspace(dir)
}

/// The rules with no pattern and those with one, as [`Options`] keeps them.
pub fn split_scopes(scopes: Vec<RuleScope>) -> (Vec<Rule>, Vec<(Rule, String)>) {
    let (mut everywhere, mut patterned) = (Vec::new(), Vec::new());
    for RuleScope { rule, pattern } in scopes {
        match pattern {
            Some(pattern) => patterned.push((rule, pattern.to_string())),
            None => everywhere.push(rule),
        }
    }
    (everywhere, patterned)
}

/// Reads `FORMAT=FILE`.
pub fn parse_report(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, file) = text
        .split_once('=')
        .filter(|(_, file)| !file.is_empty())
        .ok_or("expected FORMAT=FILE, such as sarif=preapply.sarif")?;
    Ok((format.parse::<Format>().map_err(|error| error.to_string())?, file.into()))
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dir: ".".into(),
            terraform: None,
            kubeconfig: None,
            contexts: Vec::new(),
            timeout: Duration::from_secs(120),
            lock_timeout: Duration::from_secs(30),
            adopt: Vec::new(),
            reconcile: Vec::new(),
            diff: false,
            create_tokens: false,
            fix_config: false,
            apply_first: false,
            unstick_after: None,
            no_dry_run: false,
            plan: None,
            reports: Vec::new(),
            out: None,
            expect: None,
            import_blocks: None,
            skip: Vec::new(),
            deny: Vec::new(),
            skip_at: Vec::new(),
            deny_at: Vec::new(),
            strict: false,
            plan_args: Vec::new(),
            auto_approve: false,
            retries: 2,
            logs: false,
            interrupt: Interrupt::default(),
            terminal: Terminal::default(),
        }
    }
}

/// A `-var` may be secret, so the plan's arguments are not shown.
impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Options").field("dir", &self.dir).finish_non_exhaustive()
    }
}

impl Options {
    /// What a suggested command needs, to work where this run was started.
    pub(crate) fn caller(&self, is_opentofu: bool) -> Caller {
        let [variables, scope] = PlanArgs::new(&self.plan_args).unwrap_or_default().for_pasting();
        let dir = (self.dir != Path::new(".")).then(|| self.dir.display().to_string());
        let workspace = Some(workspace(&self.dir)).filter(|it| it != "default");
        let kubeconfig = Vec::from_iter(self.kubeconfig.iter().map(|it| it.display().to_string()));
        let scopes = |everywhere: &[Rule], patterned: &[(Rule, String)]| {
            let patterned = patterned.iter().map(|(rule, pattern)| format!("{rule}={pattern}"));
            Vec::from_iter(everywhere.iter().map(ToString::to_string).chain(patterned))
        };
        let given = [
            ("--kubeconfig", &kubeconfig),
            ("--context", &self.contexts),
            ("--adopt", &self.adopt),
            ("--reconcile", &self.reconcile),
            ("--skip", &scopes(&self.skip, &self.skip_at)),
            ("--deny", &scopes(&self.deny, &self.deny_at)),
        ];
        let flags = given
            .iter()
            .flat_map(|(flag, values)| {
                values.iter().map(move |it| format!("{flag} {}", shell_word(it)))
            })
            .chain(self.strict.then(|| "--strict".into()))
            .collect();
        let saved_plan = self.plan.as_ref().map(|it| it.display().to_string());
        let approval = match &self.expect {
            Some(file) => format!("--expect {}", shell_word(file.display())),
            None => if self.auto_approve { "--auto-approve" } else { "" }.into(),
        };
        Caller { is_opentofu, dir, workspace, variables, scope, flags, saved_plan, approval }
    }

    pub(crate) fn policy(&self) -> Result<Policy, Error> {
        let mut skip = join_scopes("--skip", &self.skip, &self.skip_at)?;
        let reports_a_failure = |it: &mut RuleScope| {
            matches!(
                it.rule,
                Rule::StateLocked | Rule::StateChanged | Rule::NotReady | Rule::ApplyFailed
            )
        };
        for RuleScope { rule, .. } in skip.extract_if(.., reports_a_failure) {
            tracing::warn!("--skip {rule} has no effect: that rule reports a step that failed");
        }
        let patterns = |flag: &str, all: &[String]| {
            let parsed = all.iter().map(|pattern| pattern.parse()).collect::<Result<_, _>>();
            parsed.map_err(|error| Error::Input(format!("{flag}: {error}")))
        };
        Ok(Policy {
            adopt: patterns("--adopt", &self.adopt)?,
            reconcile: patterns("--reconcile", &self.reconcile)?,
            leftovers: Vec::new(),
            diff: self.diff,
            create_tokens: self.create_tokens,
            fix_config: self.fix_config,
            apply_first: self.apply_first,
            skip,
            deny: join_scopes("--deny", &self.deny, &self.deny_at)?,
            strict: self.strict,
            unstick_after: self.unstick_after,
            no_dry_run: self.no_dry_run,
            is_check: false,
            is_apply: false,
            only: None,
        })
    }
}

fn join_scopes(
    flag: &str,
    everywhere: &[Rule],
    patterned: &[(Rule, String)],
) -> Result<Vec<RuleScope>, Error> {
    let patterned = patterned.iter().map(|(rule, pattern)| {
        let pattern =
            pattern.parse().map_err(|error| Error::Input(format!("{flag} {rule}: {error}")))?;
        Ok(RuleScope { rule: *rule, pattern: Some(pattern) })
    });
    everywhere.iter().map(|&rule| Ok(rule.into())).chain(patterned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_skip_lifts_the_guards_of_undo() {
        let options = Options {
            skip: vec![Rule::StateChanged, Rule::Drifted],
            skip_at: vec![(Rule::StateChanged, "*".into())],
            ..Options::default()
        };
        let skipped = Vec::from_iter(options.policy().unwrap().skip.iter().map(|it| it.rule));
        assert_eq!(skipped, [Rule::Drifted]);
    }
}
