//! `controller-conflict`: the apply undoes a controller's work, which the controller will redo.

use preapply_core::unstable::{
    Managed, OpenShift, Proposal, Step, Verb, Writer, items, listing, plural, written_by_others,
};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Optional, Source, Unread, Verdicts, World, Write, Writes};
use preapply_providers::unstable::provider_for;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

const REPLICAS: &[&str] = &["spec", "replicas"];
const FINALIZERS: &[&str] = &["metadata", "finalizers"];
const ANNOTATIONS: &[&str] = &["metadata", "annotations"];
const CONTROL_PLANE: [&str; 2] = ["kube-controller-manager", "kube-scheduler"];

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    // The first update after an adoption or an import is meant to overwrite what another has set.
    let is_settled = |it: &&Write<'_>| {
        it.source == Source::Plan
            && it.planned.verb == Verb::Updates
            && it.step.entry.as_ref().is_some_and(|it| !it.is_unapplied_adoption())
    };
    let examine = |write: &Write<'_>| match write.step.is_release() {
        true => Ok(of_release(world, verdicts.writes, &write.step)),
        false => of_resource(world, write),
    };
    let created =
        verdicts.writes.iter().filter(|it| it.source == Source::Plan && it.step.creates());
    let created = created.map(|write| added_at_create(world, write));
    verdicts.writes.iter().filter(is_settled).map(examine).chain(created).collect()
}

fn added_at_create(world: &World<'_>, Write { step, object, answer, .. }: &Write<'_>) -> Examined {
    // What is added in another namespace may be the work of that namespace's webhooks.
    let answer = answer.get().filter(|it| it.is_success());
    let Some((provider, answer)) = provider_for(&step.provider).fields().zip(answer) else {
        return Ok(None);
    };
    let ignored = &world.cluster(&step.provider)?.ignored;
    let mut added = provider.unplanned(step, &answer.body, ignored, world.context(step));
    added.retain(|(path, _)| !path.texts().any(|key| OpenShift::injects_annotation(&key)));
    let message = format!(
        "A webhook or a policy adds {} to {object} at the create. The next plan would take that \
         out, and never settles if it is put back.",
        listing(added.iter().map(|(path, _)| path))
    );
    let mut attributes = Vec::from_iter(added.into_iter().map(|(_, attribute)| attribute));
    attributes.dedup();
    let diagnosis = world.diagnose_step(Rule::ControllerConflict, step, message);
    Ok((!attributes.is_empty()).then(|| diagnosis.warning(ignore(&attributes))))
}

fn of_resource(world: &World<'_>, write: &Write<'_>) -> Examined {
    let Write { step, object, .. } = write;
    if write.before.get().is_none() || !write.answer.get().is_some_and(|it| it.is_success()) {
        return Ok(None);
    }
    let (provider, mut undone) = (provider_for(&step.provider), undone(write));
    // Another value for a field is what the user wrote. What OpenShift injects has a rule of its own.
    undone.retain(|it| it.path.is_under(REPLICAS) || it.path.get(write.content()).is_null());
    undone.retain(|it| {
        !it.manager.starts_with("openshift") && !provider.field_managers(step).contains(&it.manager)
    });
    // So has the token that Kubernetes lists in an account.
    undone.retain(|it| !(step.is_kind("ServiceAccount") && it.path.is_under(&["secrets"])));
    // A resource's first annotation replaces them all, once. Kubernetes writes again what it needs.
    undone.retain(|it| !(it.path.is_under(ANNOTATIONS) && CONTROL_PLANE.contains(&it.manager)));
    let Some(first) = undone.first() else { return put_back(world, write) };
    let message = format!(
        "The update of {object} would undo what {} has set: {}.",
        first.manager,
        listing(undone.iter().map(|it| &it.path))
    );
    let ignored: Vec<String> = undone
        .iter()
        .filter_map(|it| provider.fields()?.ignore_changes_for(step, &it.path))
        .collect();
    let help = if undone.iter().any(|it| it.path.is_under(FINALIZERS)) {
        "This type replaces the whole object. Without its finalizer, a delete would skip that \
         controller's clean-up: check that it puts the finalizer back, or \
         manage the object as a manifest."
            .into()
    } else if ignored.is_empty() {
        "Leave that field out of the configuration, so that it stays the controller's.".into()
    } else {
        ignore(&ignored)
    };
    Ok(Some(world.diagnose_step(Rule::ControllerConflict, step, message).warning(help)))
}

/// What admission adds has no manager. It shows in a dry run that leaves what the plan takes away.
fn put_back(world: &World<'_>, write: &Write<'_>) -> Examined {
    let Write { step, object, .. } = write;
    let Some(provider) = provider_for(&step.provider).fields() else { return Ok(None) };
    let mut keys = provider.removed_keys(step);
    keys.retain(|key| !key.get(write.content()).is_null());
    let ignored: Vec<String> =
        keys.iter().filter_map(|key| provider.ignore_changes_for(step, key)).collect();
    let overwritten = provider.overwritten(step);
    let changes_nothing = !overwritten.is_empty() && write.fields.is_empty();
    let (what, help) = if !ignored.is_empty() {
        (listing(&keys), ignore(&ignored))
    } else if changes_nothing && is_mutated(world, step, object)? {
        let help = "Write those into the configuration as the webhook has them, or add them to \
                    `ignore_changes`.";
        (listing(overwritten), help.into())
    } else {
        return Ok(None);
    };
    let message = format!(
        "The plan changes {what} of {object}, and a webhook or a policy puts that back at each write, so the plan never settles."
    );
    Ok(Some(world.diagnose_step(Rule::ControllerConflict, step, message).warning(help)))
}

fn is_mutated(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<bool, Unread> {
    let all =
        world.listed(&step.provider, "MutatingWebhookConfiguration", None, None).if_allowed()?;
    let rules = all
        .into_iter()
        .flatten()
        .flat_map(|it| items(&it["webhooks"]))
        .flat_map(|it| items(&it["rules"]));
    Ok(rules
        .flat_map(|it| items(&it["resources"]))
        .any(|it| it == "*" || it.as_str() == plural(object)))
}

fn ignore(attributes: &[String]) -> String {
    format!(
        "To leave that to the controller, add to the resource:\nlifecycle {{\n  ignore_changes = [{}]\n}}",
        attributes.join(", ")
    )
}

/// Charts leave placeholders for controllers to fill in, and those do so again at once. Only a
/// workload that is scaled back does harm.
fn of_release(world: &World<'_>, writes: &Writes<'_>, release: &Step) -> Option<Proposal> {
    let is_reset = |it: &&Write<'_>| {
        it.step.address == release.address && undone(it).iter().any(|it| it.path.is_under(REPLICAS))
    };
    let scaled = writes.iter().filter(|it| it.written["spec"]["replicas"].is_number());
    let reset = Vec::from_iter(scaled.filter(is_reset).map(|it| &it.object));
    let message = format!(
        "The upgrade would reset the replicas of {}, which an autoscaler has set.",
        listing(&reset)
    );
    let help =
        "Have the chart leave replicas out, which most do when their own autoscaling value is on.";
    (!reset.is_empty())
        .then(|| world.diagnose_step(Rule::ControllerConflict, release, message).warning(help))
}

/// The fields that a controller has written, and that `write` changes.
fn undone<'a>(write: &Write<'a>) -> Vec<Managed<'a>> {
    let is_changed = |it: &Managed<'_>| {
        write.fields.iter().any(|path| path.overlaps(&it.path))
            && it.path.get(write.live()) != it.path.get(write.content())
    };
    written_by_others(write.live())
        .into_iter()
        .filter(|it| it.writer == Writer::Controller && is_changed(it))
        .collect()
}
