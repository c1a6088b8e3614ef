//! What a plan asks for beyond the one that was approved.

use std::collections::BTreeMap;

use preapply_core::unstable::{
    Action, Config, Invocation, Plan, Policy, ResourceChange, Stored, is_marked,
};
use preapply_core::{Address, Finding, ObjectId, Rule, Status};
use preapply_providers::unstable::{Comparison, comparison, provider_of};
use serde_json::Value;

use crate::values::{Leeway, first_difference};

const HELP: &str = "Plan again, and have the new plan approved.";

/// A plan that a person has approved.
#[derive(Default)]
pub struct Approval {
    /// The plan.
    pub plan: Plan,
    /// For each release whose local chart it has a record of, the files that have changed since.
    pub chart_edits: BTreeMap<Address, Vec<String>>,
}

/// A finding for each change of `plan` that `approval` does not cover.
pub fn excess(approval: &Approval, plan: &Plan, config: &Config, policy: &Policy) -> Vec<Finding> {
    let approved = &approval.plan;
    let timestamps = approved.timestamp.as_deref().zip(plan.timestamp.as_deref());
    let changes = plan.changes().filter_map(|(address, change)| {
        let comparison = comparison(address);
        let timestamped = config.resource(address).map_or(&[][..], |block| &block.timestamped);
        let renewed = comparison.renewed.iter().map(|&name| vec![name.into()]);
        let timestamped: &Vec<_> = &timestamped.iter().cloned().chain(renewed).collect();
        let leeway = Leeway { timestamps, timestamped, ..Leeway::default() };
        let was = approved.change(address);
        let is_reconciled = policy.reconcile.iter().any(|it| it.matches(address))
            && was.is_some_and(|was| is_sent_again(was, change, comparison));
        let why = beyond(was, change, comparison, leeway).filter(|_| !is_reconciled);
        Some((Some(address), why.or_else(|| edited_chart(approval, address, change))?))
    });
    // A rename takes deposed objects along, so only their keys are compared.
    let deposed = plan
        .deposed
        .iter()
        .filter(|(_, key)| approved.deposed.iter().all(|(_, other)| other != key));
    let deposed = deposed.map(|(address, key)| {
        let message = format!(
            "The plan would destroy its deposed object {key}, where the approved one would not."
        );
        (Some(address), message)
    });
    let invocations = unapproved(&approved.invocations, &plan.invocations, timestamps)
        .into_iter()
        .map(|invocation| {
            let message = format!(
                "The plan would invoke {} in a way that the approved one would not.",
                invocation.action
            );
            (invocation.trigger.as_ref(), message)
        });

    let finding = |(address, message): (Option<&Address>, String)| {
        let mut finding = Finding::new(Rule::PlanChanged, Status::Blocked, message, HELP);
        finding.address = address.cloned();
        finding.object = address.and_then(|address| object_of(address, plan.change(address)?));
        finding.location = address.and_then(|address| config.resource(address)?.location.clone());
        finding
    };
    let all = changes.chain(deposed).chain(invocations);
    all.filter(|(address, _)| !policy.skips(Rule::PlanChanged, *address)).map(finding).collect()
}

fn edited_chart(approval: &Approval, address: &Address, change: &ResourceChange) -> Option<String> {
    let is_rendered = change.action.creates() || change.action == Action::Update;
    let (first, rest) = approval.chart_edits.get(address).filter(|_| is_rendered)?.split_first()?;
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    Some(format!("Its local chart has changed since the plan was made, in {first}{more}."))
}

/// Whether `today` updates what the approved plan left alone only because `--reconcile` has marked
/// its entry. One that undoes someone's later apply has other values before than after.
fn is_sent_again(
    approved: &ResourceChange,
    today: &ResourceChange,
    comparison: Comparison,
) -> bool {
    let mut before = today.before.as_object().into_iter().flatten();
    let is_as_approved = |(name, was): (&String, &Value)| {
        comparison.renewed.contains(&&**name)
            || is_marked(&today.unknown[name])
            || (today.after[name] == approved.after[name]
                && (*was == today.after[name] || *was == Stored::DRIFT_MARK))
    };
    (approved.action, today.action) == (Action::Nothing, Action::Update)
        && before.clone().any(|(_, was)| *was == Stored::DRIFT_MARK)
        && before.all(is_as_approved)
        && is_same_object(approved, today, comparison)
}

fn object_of(address: &Address, change: &ResourceChange) -> Option<ObjectId> {
    let attributes = if change.after.is_null() { &change.before } else { &change.after };
    provider_of(address.resource_type())?
        .subject(address.resource_type(), attributes, &change.unknown)
        .object()
}

/// Each approved invocation stands for one of today's.
fn unapproved<'a>(
    approved: &[Invocation],
    today: &'a [Invocation],
    timestamps: Option<(&str, &str)>,
) -> Vec<&'a Invocation> {
    let as_step = |invocation: &Invocation| ResourceChange {
        after: invocation.arguments.clone(),
        unknown: invocation.unknown.clone(),
        ..ResourceChange::default()
    };
    let leeway = Leeway { timestamps, ..Leeway::default() };
    let mut unused: Vec<&Invocation> = approved.iter().collect();
    let is_new = |invocation: &&Invocation| {
        let partner = unused.iter().position(|other| {
            (&other.action, &other.trigger) == (&invocation.action, &invocation.trigger)
                && first_difference(&as_step(other), &as_step(invocation), leeway).is_none()
        });
        partner.map(|position| unused.swap_remove(position)).is_none()
    };
    today.iter().filter(is_new).collect()
}

fn beyond(
    approved: Option<&ResourceChange>,
    change: &ResourceChange,
    comparison: Comparison,
    leeway: Leeway<'_>,
) -> Option<String> {
    use Action::{Create, Delete, Forget, Nothing, Read, Replace, Update};
    let nothing = ResourceChange::default();
    let approved = approved.unwrap_or(&nothing);
    if change.importing && !approved.importing && approved.action != Create {
        return Some("The plan would import it, where the approved one would not.".into());
    }
    if change.importing && approved.importing && !is_same_object(approved, change, comparison) {
        return Some("The plan would import another object than was approved.".into());
    }
    match (approved.action, change.action) {
        (_, Nothing | Read) => None,
        (Replace { .. }, Replace { .. }) if approved.keeps_old && !change.keeps_old => Some(
            "The plan would destroy the object that it replaces, where the approved one \
             would keep it."
                .into(),
        ),
        (Delete, Delete)
        | (Forget, Forget)
        | (Update, Update)
        | (Replace { .. }, Replace { .. })
            if !is_same_object(approved, change, comparison) =>
        {
            Some(format!(
                "The plan would {}, but this address now holds another object than was approved.",
                verb(change.action)
            ))
        }
        (Delete, Delete) | (Forget, Forget) => None,
        // A repair turns a create into an update, and drops the destroy of a replacement.
        (Create | Replace { .. }, Create | Update)
        | (Replace { .. }, Replace { .. })
        | (Update, Update) => {
            let is_update = change.action == Update;
            let leeway = Leeway {
                is_adopted: is_update && approved.action.creates() && comparison.is_adoptable,
                // A new object gets every value, whichever the old one had.
                kept: if is_update { comparison.refreshed } else { Some(&[]) },
                ..leeway
            };
            // Only the path is named: the values may be secret.
            let path = first_difference(approved, change, leeway)?;
            Some(format!("The plan gives {path} another value than was approved."))
        }
        (was, now) => Some(format!(
            "The plan would {}, where the approved one would {}.",
            verb(now),
            verb(was)
        )),
    }
}

/// What the approved plan did not know, such as the uid after a failed create, binds nothing.
fn is_same_object(
    approved: &ResourceChange,
    today: &ResourceChange,
    comparison: Comparison,
) -> bool {
    let is_known = |value: &&Value| !value.is_null() && *value != "";
    let known = comparison.identity.iter().filter_map(|pointer| {
        Some((approved.before.pointer(pointer).filter(is_known)?, today.before.pointer(pointer)))
    });
    let known: Vec<_> = known.collect();
    if known.is_empty() {
        // With nothing to tell objects apart by, any difference may be another object.
        return approved.before == today.before;
    }
    known.into_iter().all(|(then, now)| now == Some(then))
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Nothing | Action::Read => "not touch it",
        Action::Create => "create it",
        Action::Update => "update it",
        Action::Delete => "destroy it",
        Action::Forget => "forget it",
        Action::Replace { .. } => "replace it",
    }
}
