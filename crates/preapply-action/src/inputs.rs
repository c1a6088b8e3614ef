//! The Action's inputs, which `action.yml` passes as `PREAPPLY_INPUT_*` variables.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use preapply::unstable::parse_report;
use preapply::unstable::{RuleScope, split_scopes};
use preapply::{Options, Wait};

use crate::runner;

pub(crate) struct Inputs {
    pub(crate) command: Command,
    pub(crate) options: Options,
    pub(crate) comment: bool,
    pub(crate) allow_on_pull_request: bool,
}

pub(crate) enum Command {
    Check,
    Repair,
    Apply,
    Wait(Wait),
}

/// One input, by its name in `action.yml`.
pub(crate) fn from_runner(name: &str) -> Option<String> {
    let name = name.to_uppercase().replace('-', "_");
    runner::variable(&format!("PREAPPLY_INPUT_{name}"))
}

impl Inputs {
    pub(crate) fn parse(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let input = Reader(lookup);
        let command = match input.text("command").as_deref() {
            None | Some("check") => Command::Check,
            Some("repair") => Command::Repair,
            Some("apply") => Command::Apply,
            Some("wait") => Command::Wait(input.wait()?),
            Some(other) => {
                bail!("input `command` must be check, repair, apply or wait, not {other:?}")
            }
        };
        input.refuse_strays(command.name())?;
        Ok(Self {
            command,
            options: input.options()?,
            comment: input.flag("comment")?,
            allow_on_pull_request: input.flag("allow-on-pull-request")?,
        })
    }
}

impl Command {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Repair => "repair",
            Self::Apply => "apply",
            Self::Wait(_) => "wait",
        }
    }
}

/// Inputs that only some commands take. To ignore one would hide a mistake in the workflow.
const RESTRICTED: [(&[&str], &[&str]); 5] = [
    (&["check"], &["import-blocks", "plan"]),
    (&["check", "repair"], &["out"]),
    (&["apply"], &["auto-approve", "retries", "logs"]),
    (
        &["check", "repair", "apply"],
        &[
            "plan-args",
            "adopt",
            "reconcile",
            "diff",
            "expect",
            "create-tokens",
            "fix-config",
            "apply-first",
            "unstick-after",
            "no-dry-run",
            "skip",
            "deny",
            "strict",
        ],
    ),
    (&["wait"], &["namespaces", "selector", "all", "service-account", "with-token"]),
];

struct Reader<F>(F);

impl<F: Fn(&str) -> Option<String>> Reader<F> {
    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        options.dir = self.path("working-directory").unwrap_or_else(|| ".".into());
        options.terraform = self.path("terraform");
        options.kubeconfig = self.path("kubeconfig");
        options.contexts = self.list("context");
        options.timeout = self.duration("timeout")?.unwrap_or(options.timeout);
        options.lock_timeout = self.duration("lock-timeout")?.unwrap_or(options.lock_timeout);
        options.adopt = self.list("adopt");
        options.reconcile = self.list("reconcile");
        options.diff = self.flag("diff")?;
        options.create_tokens = self.flag("create-tokens")?;
        options.fix_config = self.flag("fix-config")?;
        options.apply_first = self.flag("apply-first")?;
        options.out = self.path("out");
        options.plan = self.path("plan");
        let reports =
            self.list("report").iter().map(|it| parse_report(it)).collect::<Result<_, _>>();
        options.reports = reports.map_err(|why| anyhow!("input `report`: {why}"))?;
        options.expect = self.path("expect");
        options.import_blocks = self.path("import-blocks");
        (options.skip, options.skip_at) = split_scopes(self.rules("skip")?);
        (options.deny, options.deny_at) = split_scopes(self.rules("deny")?);
        options.unstick_after = self.duration("unstick-after")?;
        options.no_dry_run = self.flag("no-dry-run")?;
        options.strict = self.flag("strict")?;
        options.auto_approve = self.flag("auto-approve")?;
        options.logs = self.flag("logs")?;
        if let Some(text) = self.text("retries") {
            let context =
                || format!("input `retries` must be a number such as 0 or 2, not {text:?}");
            options.retries = text.parse().with_context(context)?;
        }
        options.plan_args = self.list("plan-args");
        Ok(options)
    }

    fn wait(&self) -> Result<Wait> {
        let mut wait = Wait::default();
        wait.namespaces = self.list("namespaces");
        wait.selector = self.text("selector");
        wait.all = self.flag("all")?;
        wait.with_token = self.flag("with-token")?;
        if let Some(name) = self.text("service-account") {
            wait.service_account = name;
        }
        Ok(wait)
    }

    fn refuse_strays(&self, command: &str) -> Result<()> {
        for (commands, names) in RESTRICTED {
            let is_set = |name: &&&str| {
                self.text(name).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
            };
            if let Some(name) = names.iter().find(is_set)
                && !commands.contains(&command)
            {
                let commands = commands.join(" or ");
                bail!("input `{name}` is for {commands}, but `command` is {command}");
            }
        }
        Ok(())
    }

    fn text(&self, name: &str) -> Option<String> {
        let value = (self.0)(name)?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).map(PathBuf::from)
    }

    fn list(&self, name: &str) -> Vec<String> {
        let text = self.text(name).unwrap_or_default();
        let items = text.lines().map(str::trim).filter(|line| !line.is_empty());
        items.map(str::to_owned).collect()
    }

    fn flag(&self, name: &str) -> Result<bool> {
        match self.text(name).map(|text| text.to_lowercase()).as_deref() {
            None | Some("false") => Ok(false),
            Some("true") => Ok(true),
            Some(other) => bail!("input `{name}` must be true or false, not {other:?}"),
        }
    }

    fn duration(&self, name: &str) -> Result<Option<Duration>> {
        let parse = |text: String| {
            humantime::parse_duration(&text).with_context(|| {
                format!("input `{name}` must be a duration such as 90s or 2m, not {text:?}")
            })
        };
        self.text(name).map(parse).transpose()
    }

    fn rules(&self, name: &str) -> Result<Vec<RuleScope>> {
        let parse = |id: &String| id.parse().map_err(|e| anyhow!("input `{name}`: {e}"));
        self.list(name).iter().map(parse).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(given: &[(&str, &str)]) -> Result<Inputs> {
        Inputs::parse(|name| {
            let (_, value) = given.iter().find(|(key, _)| *key == name)?;
            Some((*value).to_owned())
        })
    }

    #[test]
    fn nothing_given_is_a_check_of_this_folder() {
        let inputs = parse(&[("command", " "), ("out", ""), ("all", "false")]).unwrap();
        assert_eq!(inputs.command.name(), "check");
        assert_eq!(inputs.options.dir, PathBuf::from("."));
        assert_eq!(inputs.options.timeout, Duration::from_secs(120));
        assert!(!inputs.allow_on_pull_request);
    }

    #[test]
    fn a_line_is_one_item_whatever_it_holds() {
        let args = "-var\r\n\n  greeting=a b, \"c\" $(d)\n";
        let options = parse(&[("plan-args", args)]).unwrap().options;
        assert_eq!(options.plan_args, ["-var", "greeting=a b, \"c\" $(d)"]);
    }

    #[test]
    fn a_rule_may_have_a_pattern() {
        let options = parse(&[("skip", "renamed\nrefused=a.b[*]")]).unwrap().options;
        assert_eq!(options.skip, [preapply::Rule::Renamed]);
        assert_eq!(options.skip_at, [(preapply::Rule::Refused, "a.b[*]".into())]);
    }

    #[test]
    fn wait_takes_its_own_inputs() {
        let given = [("command", "wait"), ("namespaces", "a\nb"), ("with-token", "True")];
        let Command::Wait(wait) = parse(&given).unwrap().command else {
            panic!("not a wait");
        };
        assert_eq!(wait.namespaces, ["a", "b"]);
        assert_eq!(wait.service_account, "default");
        assert!(wait.with_token);
    }

    #[test]
    fn apply_takes_its_own_inputs_and_no_out() {
        let apply = |more| parse(&[("command", "apply"), ("auto-approve", "true"), more]);
        let options = apply(("retries", "0")).unwrap().options;
        assert_eq!((options.auto_approve, options.retries, options.logs), (true, 0, false));
        for bad in [("retries", "-1"), ("out", "tfplan")] {
            assert!(apply(bad).err().unwrap().to_string().contains(&format!("`{}`", bad.0)));
        }
    }

    #[test]
    fn a_bad_input_is_named() {
        for given in [
            ("command", "destroy"),
            ("auto-approve", "true"),
            ("strict", "yes"),
            ("timeout", "soon"),
            ("skip", "no-such-rule"),
            ("deny", "no-such-rule"),
            ("skip", "renamed="),
            ("no-dry-run", "yes"),
            ("unstick-after", "soon"),
            ("namespaces", "a"),
        ] {
            let message = parse(&[given]).err().unwrap().to_string();
            assert!(message.contains(&format!("`{}`", given.0)), "{message}");
        }
    }
}
