//! What a plan asks for beyond the one that was approved.

use super::values::{Leeway, first_difference};
use crate::model::{
    Action, Address, Config, Finding, Invocation, Plan, Provider, Rule, Status, Step,
};
use crate::providers::{Changes, provider_of};

const HELP: &str = "Plan again, and have the new plan approved.";

pub(super) fn excess(approved: &Plan, plan: &Plan, config: &Config) -> Vec<Finding> {
    let timestamps = approved.timestamp.as_deref().zip(plan.timestamp.as_deref());
    let steps = plan.steps().filter_map(|(address, step)| {
        let timestamped = config.resource(address).map_or(&[][..], |block| &block.timestamped);
        // Each upgrade of a release gives these anew, whether or not the plan says so.
        let is_release = provider_of(address.resource_type()) == Some(Provider::Helm);
        let renewed = ["id", "metadata"].iter().filter(|_| is_release).map(|&it| vec![it.into()]);
        let timestamped: &Vec<_> = &timestamped.iter().cloned().chain(renewed).collect();
        let leeway = Leeway { timestamps, timestamped, is_adopted: false };
        Some((Some(address), beyond(address, approved.step(address), step, leeway)?))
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

    let changes = Changes::new(plan, config);
    let finding = |(address, message): (Option<&Address>, String)| Finding {
        address: address.cloned(),
        object: address.and_then(|address| changes.get(address)?.object.clone()),
        location: address.and_then(|address| config.resource(address)?.location.clone()),
        ..Finding::new(Rule::PlanChanged, Status::Blocked, message, HELP)
    };
    steps.chain(deposed).chain(invocations).map(finding).collect()
}

/// Each approved invocation stands for one of today's.
fn unapproved<'a>(
    approved: &[Invocation],
    today: &'a [Invocation],
    timestamps: Option<(&str, &str)>,
) -> Vec<&'a Invocation> {
    let as_step = |invocation: &Invocation| Step {
        after: invocation.arguments.clone(),
        unknown: invocation.unknown.clone(),
        ..Step::default()
    };
    let leeway = Leeway { timestamps, timestamped: &[], is_adopted: false };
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
    address: &Address,
    approved: Option<&Step>,
    step: &Step,
    leeway: Leeway<'_>,
) -> Option<String> {
    use Action::{Create, Delete, Forget, Nothing, Read, Replace, Update};
    let nothing = Step::default();
    let approved = approved.unwrap_or(&nothing);
    if step.importing && !approved.importing && approved.action != Create {
        return Some("The plan would import it, where the approved one would not.".into());
    }
    match (approved.action, step.action) {
        (_, Nothing | Read) | (Delete, Delete) | (Forget, Forget) => None,
        // A repair turns a create into an update, and drops the destroy of a replacement.
        (Create | Replace { .. }, Create | Update)
        | (Replace { .. }, Replace { .. })
        | (Update, Update) => {
            let is_adopted = approved.action.creates()
                && step.action == Update
                && provider_of(address.resource_type()).is_some();
            // Only the path is named: the values may be secret.
            let path = first_difference(approved, step, Leeway { is_adopted, ..leeway })?;
            Some(format!("The plan gives {path} another value than was approved."))
        }
        (was, now) => Some(format!(
            "The plan would {}, where the approved one would {}.",
            verb(now),
            verb(was)
        )),
    }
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
