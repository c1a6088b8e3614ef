//! Joins the policy file and the flags, and tells afterwards which of them made a difference.

use preapply_core::unstable::{Pattern, RuleScope};
use preapply_core::{Finding, Rule, Status};
use preapply_engine::unstable::{Error, RunSummary};
use preapply_report::unstable::Exception;

use crate::options::{Options, split_scopes};
use crate::policy_file;

/// `options` with what the policy file adds, and every exception from either.
pub(crate) fn gather(options: &Options) -> Result<(Options, Vec<Exception>), Error> {
    let (mut all, mut joined) = (policy_file::read(&options.dir)?, options.clone());
    for Exception { option, value, .. } in &all {
        let (whole, patterned) = split_scopes(value.parse().into_iter().collect());
        match *option {
            "adopt" => joined.adopt.push(value.clone()),
            "reconcile" => joined.reconcile.push(value.clone()),
            "skip" => (joined.skip.extend(whole), joined.skip_at.extend(patterned)).0,
            "deny" => (joined.deny.extend(whole), joined.deny_at.extend(patterned)).0,
            _ => joined.strict = true,
        }
    }
    let scopes = |whole: &[Rule], patterned: &[(Rule, String)]| {
        let patterned = patterned.iter().map(|(rule, pattern)| format!("{rule}={pattern}"));
        whole.iter().map(ToString::to_string).chain(patterned).collect()
    };
    let flags = [
        ("adopt", options.adopt.clone()),
        ("reconcile", options.reconcile.clone()),
        ("skip", scopes(&options.skip, &options.skip_at)),
        ("deny", scopes(&options.deny, &options.deny_at)),
        ("strict", Vec::from_iter(options.strict.then(String::new))),
    ];
    for (option, values) in flags {
        all.extend(values.into_iter().map(|value| Exception::new(option, value, None)));
    }
    Ok((joined, all))
}

/// Fills in what `exception` has done in the run that `summary` tells of.
pub(crate) fn weigh(exception: &mut Exception, summary: &RunSummary) {
    let scope = exception.value.parse::<RuleScope>().ok();
    let pattern = scope
        .as_ref()
        .map_or_else(|| exception.value.parse::<Pattern>().ok(), |it| it.pattern.clone());
    let covers = |rule: Rule, finding: &Finding| {
        finding.rule == rule
            && pattern
                .as_ref()
                .is_none_or(|it| finding.address.as_ref().is_some_and(|at| it.matches(at)))
    };
    let allows = |rule| {
        summary.findings.iter().any(|it| {
            matches!(it.status, Status::Repairable | Status::Repaired) && covers(rule, it)
        })
    };
    exception.is_used = match (exception.option, &scope) {
        ("adopt", _) => allows(Rule::AlreadyExists),
        ("reconcile", _) => allows(Rule::Drifted),
        ("skip", Some(scope)) => {
            pattern.is_none() || summary.skipped.iter().any(|it| covers(scope.rule, it))
        }
        ("deny", Some(scope)) => summary.denied.iter().any(|it| covers(scope.rule, it)),
        _ => !summary.denied.is_empty(),
    };
    // A plan of only some resources cannot tell.
    let plan = summary
        .plan
        .as_ref()
        .filter(|it| it.failure.is_none() && !it.is_targeted && !it.is_destroy);
    exception.matches_nothing = !exception.is_used
        && pattern
            .zip(plan)
            .is_some_and(|(pattern, plan)| !plan.changes().any(|(at, _)| pattern.matches(at)));
}
