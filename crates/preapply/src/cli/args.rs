//! The flags. Their comments are the help and the generated reference.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand};
use preapply_core::Address;
use preapply_core::unstable::RuleScope;

use crate::options::{parse_report, split_scopes};
use crate::{Format, Options};

const EXIT_CODES: &str = "\
Exit codes:
  0  ready, perhaps with warnings
  1  error, bad usage included
  2  check found repairs
  3  blocked or timed out: a person must act
  4  apply began to apply, and did not finish";

/// The step before `terraform apply` that foretells and repairs what would make it fail on Kubernetes
#[derive(Parser)]
#[command(name = "preapply", version, max_term_width = 100, after_help = EXIT_CODES)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    #[command(flatten)]
    pub(super) common: Common,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Report what repair would do; write to neither state nor cluster
    Check {
        #[command(flatten)]
        rules: Rules,
        /// Judge this saved plan, with its own variables, targets and mode, and make none
        #[arg(long, value_name = "FILE")]
        plan: Option<PathBuf>,
        /// If nothing needs repair, leave the plan that was judged, so that the pipeline need not plan again
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Write import and removed blocks to this file, for an apply to make the repairs
        #[arg(long, value_name = "FILE")]
        import_blocks: Option<PathBuf>,
    },
    /// Wait, repair and verify; run it right before the apply, after any approval
    Repair {
        #[command(flatten)]
        rules: Rules,
        /// Save a plan of the final state, so that the pipeline need not plan again
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Repair, apply and watch; say why a step fails, and try again where that is safe
    Apply {
        #[command(flatten)]
        rules: Rules,
        /// Apply without asking, and without an approved plan
        #[arg(long)]
        auto_approve: bool,
        /// How often to try again after a failure whose cause has cleared, such as a webhook that was not up
        #[arg(long, value_name = "N", default_value = "2")]
        retries: u32,
        /// Print the last lines of a container that has failed, to standard error; they may hold secrets
        #[arg(long)]
        logs: bool,
    },
    /// Wait until namespaces are Active and have their default account; needs no Terraform
    Wait {
        /// Namespaces, which need not exist yet; with none, the context's own
        #[arg(value_name = "NAMESPACE")]
        namespaces: Vec<String>,
        /// Wait for the namespaces with these labels, of which there must be one
        #[arg(short = 'l', long, conflicts_with = "namespaces")]
        selector: Option<String>,
        /// Wait for every namespace that is Active now
        #[arg(long, conflicts_with_all = ["namespaces", "selector"])]
        all: bool,
        /// The account to wait for
        #[arg(long, value_name = "NAME", default_value = "default")]
        service_account: String,
        /// Wait for a token Secret of that account too
        #[arg(long)]
        with_token: bool,
    },
    /// Put one object into state, where terraform import fails
    Adopt {
        /// The resource instance, which the configuration must declare unless --state is given
        address: Address,
        /// The object, as for terraform import: NAMESPACE/NAME or NAME
        id: String,
        /// Put a service account into this state file, with no Terraform at all
        #[arg(long, value_name = "FILE", conflicts_with = "plan_args")]
        state: Option<PathBuf>,
        /// Turn a rule off, such as wrong-cluster; repeatable
        #[arg(long, value_name = "RULE[=PATTERN]")]
        skip: Vec<RuleScope>,
        /// Arguments for every plan, such as -var-file
        #[arg(last = true)]
        plan_args: Vec<String>,
    },
    /// Take back the last repair's state edits, unless that would lose later work
    Undo {
        /// Take back this earlier run, as numbered in .preapply/
        #[arg(long, value_name = "N")]
        run: Option<u64>,
        /// The -var and -var-file that are needed to open the state
        #[arg(last = true)]
        plan_args: Vec<String>,
    },
    /// Describe a rule, by its id or by an error from Terraform; or list the rules
    Explain {
        /// A rule's id, or the text of an error, or - to read that from standard input
        #[arg(value_name = "RULE|ERROR")]
        words: Vec<String>,
    },
    /// Print a completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct Rules {
    /// Allow importing live objects at the addresses that match; * is the only wildcard; repeatable
    #[arg(long, value_name = "PATTERN")]
    adopt: Vec<String>,
    /// Have the apply send drifted releases and manifests again, at the addresses that match; repeatable
    #[arg(long, value_name = "PATTERN")]
    reconcile: Vec<String>,
    /// Show the values that change in the objects of releases, but for secret ones
    #[arg(long)]
    diff: bool,
    /// Allow long-lived tokens for accounts whose default_secret_name is read
    #[arg(long)]
    create_tokens: bool,
    /// Allow edits to .tf files
    #[arg(long)]
    fix_config: bool,
    /// Allow a targeted apply of what the rest needs first, such as a cluster or a CRD; apply always does
    #[arg(long)]
    apply_first: bool,
    /// Allow marking a Helm release failed once it has been pending this long, and past its timeout
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    unstick_after: Option<Duration>,
    /// Send no dry-run requests, and leave every write unchecked
    #[arg(long)]
    no_dry_run: bool,
    /// An approved saved plan; block, and keep no repair, if today's asks for more
    #[arg(long, value_name = "FILE")]
    pub(super) expect: Option<PathBuf>,
    /// Turn a rule off, everywhere or at the addresses that match; repeatable
    #[arg(long, value_name = "RULE[=PATTERN]")]
    skip: Vec<RuleScope>,
    /// Treat a rule's warnings as blocked, everywhere or at the addresses that match; repeatable
    #[arg(long, value_name = "RULE[=PATTERN]")]
    deny: Vec<RuleScope>,
    /// Treat warnings as blocked
    #[arg(long)]
    strict: bool,
    /// Arguments for every plan: -var, -var-file, -target, -replace, -destroy
    #[arg(last = true)]
    plan_args: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(super) struct Common {
    /// The root module, entered as cd would; plans, reports and --state are relative to it
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    dir: PathBuf,
    /// The binary; else the one behind a setup action's wrapper, else terraform, else tofu
    #[arg(long, value_name = "BIN", global = true)]
    terraform: Option<PathBuf>,
    /// Use this kubeconfig, not the provider's connection
    #[arg(long, value_name = "FILE", global = true)]
    kubeconfig: Option<PathBuf>,
    /// Use this context, for the default provider block or the one with ALIAS; repeatable
    #[arg(long = "context", value_name = "[ALIAS=]NAME", global = true)]
    contexts: Vec<String>,
    /// The limit for each wait on the cluster
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration, global = true)]
    timeout: Duration,
    /// The limit for each wait on the state lock
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration, global = true)]
    lock_timeout: Duration,
    /// The form of the report on standard output
    #[arg(long, default_value = "text", value_parser = format(), global = true)]
    pub(super) format: Format,
    /// Write the report to a file too, in any of those forms; repeatable
    #[arg(long = "report", value_name = "FORMAT=FILE", value_parser = parse_report, global = true)]
    reports: Vec<(Format, PathBuf)>,
    /// Log more on standard error; twice for every request
    #[arg(short, long, action = ArgAction::Count, global = true)]
    pub(super) verbose: u8,
}

impl Common {
    pub(super) fn into_options(self) -> Options {
        let Self { dir, terraform, kubeconfig, contexts, timeout, lock_timeout, reports, .. } =
            self;
        Options {
            dir,
            terraform,
            kubeconfig,
            contexts,
            timeout,
            lock_timeout,
            reports,
            ..Options::default()
        }
    }
}

impl Rules {
    pub(super) fn over(self, options: Options) -> Options {
        let ((skip, skip_at), (deny, deny_at)) = (split_scopes(self.skip), split_scopes(self.deny));
        Options {
            adopt: self.adopt,
            create_tokens: self.create_tokens,
            fix_config: self.fix_config,
            reconcile: self.reconcile,
            diff: self.diff,
            apply_first: self.apply_first,
            unstick_after: self.unstick_after,
            no_dry_run: self.no_dry_run,
            expect: self.expect,
            strict: self.strict,
            plan_args: self.plan_args,
            skip,
            skip_at,
            deny,
            deny_at,
            ..options
        }
    }
}

fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["text", "json", "markdown", "sarif", "gitlab"])
        .try_map(|name| name.parse())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "expected a number and a unit, such as 90s or 2m")
}
