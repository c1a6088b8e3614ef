//! `missing-crd`: a manifest's kind is not served, so the plan fails.

use preapply_core::unstable::{Stage, Step, listing, mentions};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Cause, Judged, Optional, Refusal, Verdicts, World};
use preapply_providers::unstable::subject_of_type;

use super::Logic;
use crate::facts::failures;
use crate::remedies::stage::{self, Failure};
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic =
    Logic { check, foretell, explains, minds_a_destroy: true, ..Logic::NONE };

const SYMPTOMS: &[&str] = &["no matches for kind", "cannot select exact GV"];

fn check(world: &World<'_>) -> Vec<Examined> {
    let errors = failures::with(world.plan, SYMPTOMS);
    errors.iter().map(|(address, error)| examine(world, address, error)).collect()
}

/// A chart or a kubectl manifest is planned without its kinds, and fails only in the apply.
fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let examine = |(judged, refusal): (&Judged<'_>, &Refusal<'_>)| {
        let Some(ObjectId { kind, api_version, .. }) =
            world.undefined_kind(&judged.step.provider, refusal.reply)?
        else {
            return Ok(None);
        };
        let message = format!(
            "{} needs a CRD that this cluster lacks: no matches for kind \"{kind}\" in version \"{api_version}\".",
            judged.subject()
        );
        let help = match refusal.reply.message().contains("current release manifest") {
            true => {
                "The kind is in the installed revision, so install its CRD again before the upgrade."
            }
            false => "Install the CRD first, or leave out the object that needs it.",
        };
        Ok(Some(
            world
                .diagnose_step(Rule::MissingCrd, judged.step, message)
                .conclude_like(refusal, help),
        ))
    };
    verdicts.refused(|cause| cause == Cause::MissingApi).map(examine).collect()
}

fn examine(world: &World<'_>, address: &Address, error: &str) -> Examined {
    let api = failures::quoted(error, "in group").or_else(|| failures::quoted(error, "in version"));
    let Some(block) = world.config.resource(address) else { return Ok(None) };
    // Where only the version is not served, the error names no kind.
    let stored = world.state.object(address).map(|object| (&*object.kind, object.group()));
    let Some((kind, api)) = failures::quoted(error, "for kind").zip(api).or(stored) else {
        let message = "The cluster does not serve this apiVersion, so this cannot be planned.";
        let help = "Write a version that `kubectl api-versions` lists.";
        return Ok(Some(
            world.diagnose(Rule::MissingCrd, address, None, message.into()).blocked(help),
        ));
    };
    let group = match api.split_once('/') {
        Some((group, _)) => group,
        None if api == "v1" => "",
        None => api,
    };
    let served = world.served(&block.provider, group).if_allowed()?.unwrap_or_default();
    let versions: Vec<_> =
        served.iter().filter(|it| it.kind == kind).map(|it| &it.api_version).collect();
    // The provider fails on such an entry before it looks at the configuration.
    let is_unreadable = world.state.object(address).is_some_and(|stored| {
        stored.kind == kind && stored.group() == group && !versions.contains(&&stored.api_version)
    });
    if is_unreadable {
        return Ok(None);
    }

    let missing = if versions.is_empty() { "the kind" } else { "this apiVersion of" };
    let message = format!(
        "The cluster does not serve {missing} {kind} in {group}, so this cannot be planned."
    );
    let diagnosis = world.diagnose(Rule::MissingCrd, address, None, message);
    let mut targets = definitions(world, group, kind);
    if targets.is_empty() {
        targets = stage::unseen_makers(world, address);
    }
    if !targets.is_empty() {
        let stage =
            Stage { targets, kind: Some((block.provider.clone(), group.into(), kind.into())) };
        let diagnosis = diagnosis.and("Its CRD must be applied first.");
        return Ok(Some(diagnosis.first_stage(world, stage, Failure::Certain, "")?));
    }
    let is_release =
        |block: &&Address| subject_of_type(block.resource_type()).is_some_and(|it| it.is_release());
    let releases = stage::pending(world, world.config.resources.keys().filter(is_release));
    let install =
        format!("Install the CRD that defines {kind} in {group}, or correct apiVersion and kind.");
    Ok(Some(diagnosis.blocked(match (&versions[..], &releases[..]) {
        ([_, ..], _) => format!("Write an apiVersion that is served: {}.", listing(versions)),
        ([], []) => install,
        ([], _) => format!(
            "{install} If one of {} installs it, add that to depends_on here, and pass --apply-first.",
            listing(releases)
        ),
    })))
}

/// The resources that create or change a CRD which is, or may be, that of `kind`.
fn definitions(world: &World<'_>, group: &str, kind: &str) -> Vec<Address> {
    let is_of_group = |step: &&Step| {
        step.object.as_ref().and_then(ObjectId::defines).is_some_and(|(_, it)| it == group)
    };
    let may_define = |step: &&Step| {
        world.content(step)["spec"]["names"]["kind"].as_str().is_none_or(|it| it == kind)
    };
    let written = world.objects.planned().filter(|step| step.writes() && step.holds_afterwards());
    written.filter(is_of_group).filter(may_define).map(|step| step.address.clone()).collect()
}

fn explains(error: &str) -> bool {
    mentions(error, SYMPTOMS)
}
