//! `injected-secret`: the plan removes what OpenShift injected, and will inject again.

use preapply_core::Rule;
use preapply_core::unstable::{Action, OpenShift, Proposal, Step, hcl_string, is_marked, listing};
use preapply_picture::unstable::World;
use preapply_providers::unstable::kubernetes::{KUBERNETES, listed_names, planned_metadata};

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let updates = world.objects.planned().filter(|step| {
        step.change.action == Action::Update
            && step.provider.name == KUBERNETES
            && !step.subject.is_patch
            && (step.is_kind("ServiceAccount") || step.is_kind("Namespace"))
    });
    updates.map(|step| Ok(examine(world, step))).collect()
}

fn examine(world: &World<'_>, step: &Step) -> Option<Proposal> {
    let (object, change) = (step.object.as_ref()?, &step.change);
    let (mut removed, mut paths) = (Vec::new(), Vec::new());
    for (block, noun) in [("secret", "secret"), ("image_pull_secret", "image pull secret")] {
        let names = change.before[block]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|it| it["name"].as_str());
        let lost = names.filter(|name| {
            OpenShift::injects_secret(&object.name, name)
                && !listed_names(step, block).contains(name)
        });
        let lost: Vec<_> = lost.map(|name| format!("{noun} {name}")).collect();
        if !lost.is_empty() && !is_marked(&change.unknown[block]) {
            removed.extend(lost);
            paths.push(block.to_owned());
        }
    }
    let annotations = change.before["metadata"][0]["annotations"].as_object();
    for key in annotations.into_iter().flat_map(|keys| keys.keys()) {
        if OpenShift::injects_annotation(key)
            && planned_metadata(step)["annotations"].get(key).is_none()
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
    if paths.iter().any(|block| !listed_names(step, block).is_empty()) {
        help += "\nLater edits of your own entries in those lists are then ignored too.";
    }
    (!removed.is_empty()).then(|| {
        world.diagnose(Rule::InjectedSecret, &step.address, Some(object), message).warning(help)
    })
}
