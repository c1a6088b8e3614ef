//! What the user has allowed.

use std::time::Duration;

use super::{Address, Pattern, Rule};

/// The flags that change what the rules decide.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// `--adopt`.
    pub adopt: Vec<Pattern>,
    /// `--create-tokens`.
    pub create_tokens: bool,
    /// `--fix-config`.
    pub fix_config: bool,
    /// `--unstick-after`.
    pub unstick_after: Option<Duration>,
    /// `--apply-first`.
    pub apply_first: bool,
    /// `--skip`.
    pub skip: Vec<Rule>,
    /// `--deny`.
    pub deny: Vec<Rule>,
    /// `--strict`.
    pub strict: bool,
    /// `--no-dry-run`.
    pub no_dry_run: bool,
    /// The `check` command, which may run as another identity than the apply.
    pub is_check: bool,
    /// The `adopt` command: adopt this address, and look at nothing else.
    pub only: Option<Address>,
}

impl Policy {
    /// Whether `rule` runs.
    pub fn runs(&self, rule: Rule) -> bool {
        let guards_an_adoption = matches!(
            rule,
            Rule::AlreadyExists | Rule::ClusterUnknown | Rule::WrongCluster | Rule::ErroredState
        );
        !self.skip.contains(&rule) && (self.only.is_none() || guards_an_adoption)
    }
}
