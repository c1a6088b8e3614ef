//! What the user has allowed.

use std::str::FromStr;
use std::time::Duration;

use crate::address::Pattern;
use crate::{Address, AddressError, Rule, UnknownRule};

/// The flags that change what the rules decide.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// `--adopt`.
    pub adopt: Vec<Pattern>,
    /// What a failed try of this run has left outside the state, by address and uid. It may be adopted.
    pub leftovers: Vec<(Address, String)>,
    /// `--reconcile`.
    pub reconcile: Vec<Pattern>,
    /// `--diff`.
    pub diff: bool,
    /// `--create-tokens`.
    pub create_tokens: bool,
    /// `--fix-config`.
    pub fix_config: bool,
    /// `--unstick-after`.
    pub unstick_after: Option<Duration>,
    /// `--apply-first`.
    pub apply_first: bool,
    /// `--skip`.
    pub skip: Vec<RuleScope>,
    /// `--deny`.
    pub deny: Vec<RuleScope>,
    /// `--strict`.
    pub strict: bool,
    /// `--no-dry-run`.
    pub no_dry_run: bool,
    /// The `check` command, which may run as another identity than the apply.
    pub is_check: bool,
    /// The `apply` command, which makes the plan's own writes too.
    pub is_apply: bool,
    /// The `adopt` command: adopt this address, and look at nothing else.
    pub only: Option<Address>,
}

/// A rule at every address, or at those that match: `RULE[=PATTERN]`.
#[derive(Clone, Debug)]
pub struct RuleScope {
    /// The rule.
    pub rule: Rule,
    /// With one, a finding that has no address is not covered.
    pub pattern: Option<Pattern>,
}

/// Text that is not `RULE[=PATTERN]`.
#[derive(Debug, thiserror::Error)]
pub enum RuleScopeError {
    /// What comes before the `=` is no rule.
    #[error(transparent)]
    Rule(#[from] UnknownRule),
    /// What comes after it is no pattern.
    #[error(transparent)]
    Pattern(#[from] AddressError),
}

impl Policy {
    /// Whether `rule` runs, for at least some addresses.
    pub fn runs(&self, rule: Rule) -> bool {
        let guards_an_adoption = matches!(
            rule,
            Rule::AlreadyExists | Rule::ClusterUnknown | Rule::WrongCluster | Rule::ErroredState
        );
        !self.skips(rule, None) && (self.only.is_none() || guards_an_adoption)
    }

    /// Whether the object with `uid` may be adopted at `address`, if it has no other owner.
    pub fn may_adopt(&self, address: &Address, uid: &str) -> bool {
        self.adopt.iter().any(|pattern| pattern.matches(address))
            || self.leftovers.iter().any(|(at, left)| at == address && left == uid)
    }

    /// Whether `--skip` covers a finding of `rule` at `address`.
    pub fn skips(&self, rule: Rule, address: Option<&Address>) -> bool {
        self.skip.iter().any(|scope| scope.covers(rule, address))
    }

    /// Whether `--deny` covers it. `--strict` is not looked at.
    pub fn denies(&self, rule: Rule, address: Option<&Address>) -> bool {
        self.deny.iter().any(|scope| scope.covers(rule, address))
    }
}

impl RuleScope {
    fn covers(&self, rule: Rule, address: Option<&Address>) -> bool {
        let matches = |pattern: &Pattern| address.is_some_and(|address| pattern.matches(address));
        self.rule == rule && self.pattern.as_ref().is_none_or(matches)
    }
}

impl From<Rule> for RuleScope {
    fn from(rule: Rule) -> Self {
        Self { rule, pattern: None }
    }
}

impl FromStr for RuleScope {
    type Err = RuleScopeError;

    fn from_str(text: &str) -> Result<Self, RuleScopeError> {
        Ok(match text.split_once('=') {
            Some((rule, pattern)) => Self { rule: rule.parse()?, pattern: Some(pattern.parse()?) },
            None => text.parse::<Rule>()?.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_narrows_a_rule_to_the_addresses_that_match() {
        let scopes = ["renamed", r#"refused=a.b["k=v"]"#, "refused=module.m.*"];
        let skip = scopes.map(|text| text.parse().unwrap()).into();
        let policy = Policy { skip, ..Policy::default() };
        let skips = |rule, at: &str| policy.skips(rule, Some(&at.parse().unwrap()));
        assert!(skips(Rule::Renamed, "a.c") && !policy.runs(Rule::Renamed));
        assert!(skips(Rule::Refused, r#"a.b["k=v"]"#) && skips(Rule::Refused, "module.m.a.c"));
        assert!(!skips(Rule::Refused, "a.b") && !skips(Rule::Forbidden, "module.m.a.c"));
        assert!(policy.runs(Rule::Refused) && !policy.skips(Rule::Refused, None));
        assert!(!policy.denies(Rule::Renamed, None));
    }

    #[test]
    fn an_empty_pattern_does_not_mean_every_address() {
        for text in ["refused=", "refused=nonsense", "=a.b", "no-such-rule=a.b"] {
            assert!(text.parse::<RuleScope>().is_err(), "{text}");
        }
    }
}
