//! `injected-secret`: the plan removes what OpenShift injected, and will inject again.

use super::Logic;
use crate::facts::{World, openshift};
use crate::model::{Action, Proposal, Rule, hcl_string, is_marked, listing};
use crate::providers::{Change, Role};
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let updates = world.changes.managed().filter(|change| {
        change.step.action == Action::Update
            && (change.resource_type.is_account() || change.role() == Role::Namespace)
    });
    updates.map(|change| Ok(examine(world, change))).collect()
}

fn examine(world: &World<'_>, change: &Change) -> Option<Proposal> {
    let (object, step) = (change.object.as_ref()?, &change.step);
    let (mut removed, mut paths) = (Vec::new(), Vec::new());
    for (block, noun) in [("secret", "secret"), ("image_pull_secret", "image pull secret")] {
        let names = step.before[block]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it["name"].as_str());
        let lost = names.filter(|name| {
            openshift::injects_secret(&object.name, name) && !change.listed(block).contains(name)
        });
        let lost: Vec<_> = lost.map(|name| format!("{noun} {name}")).collect();
        if !lost.is_empty() && !is_marked(&step.unknown[block]) {
            removed.extend(lost);
            paths.push(block.to_owned());
        }
    }
    let annotations = change.resource_type.metadata(&step.before)["annotations"].as_object();
    for key in annotations.into_iter().flat_map(|keys| keys.keys()) {
        if openshift::injects_annotation(key) && change.metadata()["annotations"].get(key).is_none()
        {
            removed.push(format!("annotation {key}"));
            paths.push(format!("metadata[0].annotations[{}]", hcl_string(key)));
        }
    }
    let message = format!(
        "The apply would remove its {}. OpenShift injects that again, so every plan shows this change.",
        listing(&removed)
    );
    let mut help = format!(
        "Add to the resource:\nlifecycle {{\n  ignore_changes = [{}]\n}}",
        paths.join(", ")
    );
    if paths.iter().any(|block| !change.listed(block).is_empty()) {
        help += "\nLater edits of your own entries in those lists are then ignored too.";
    }
    (!removed.is_empty()).then(|| {
        world.diagnose(Rule::InjectedSecret, &change.address, Some(object), message).warning(help)
    })
}
