//! `unreadable-entry`: the provider cannot read an entry, so every plan fails.

use preapply_core::unstable::{
    Denied, Proposal, Served, StateEdit, Step, Stored, Verb, mentions, shell_word,
};
use preapply_core::{ObjectId, Rule};
use preapply_helm::unstable::History;
use preapply_picture::unstable::{Fate, Unread, World};
use preapply_providers::unstable::helm::HELM;
use preapply_providers::unstable::{Guide, field, provider_for, subject_of_type};
use serde_json::json;

use super::Logic;
use crate::remedies::{Diagnose, Diagnosis, Examined, entry};

pub(super) const LOGIC: Logic = Logic { check, explains, minds_a_destroy: true, ..Logic::NONE };

const UNSERVED: &[&str] = &[
    "no matches for kind",
    "failed to determine resource GVK",
    "Failed to determine GroupVersionResource",
    "Failed to get RESTMapper client",
    "cannot get OpenAPI foundry",
];
const NO_NODE: &[&str] = &["nodes \"", "Node has been deleted"];
const NO_UPGRADE: &[&str] = &["version 0 upgrade"];
const TOO_NEW: &[&str] = &["newer provider version"];

fn check(world: &World<'_>) -> Vec<Examined> {
    let dropped = world
        .objects
        .releases()
        .filter(|step| step.verb == Verb::Forgets && !step.is_planned && !step.is_deposed());
    let mut examined: Vec<_> = dropped.map(|step| dropped_by_refresh(world, step)).collect();
    if world.plan.failed_with(TOO_NEW) {
        let errors = world.plan.errors();
        let errors: Vec<_> = errors.iter().filter(|error| mentions(error, TOO_NEW)).collect();
        examined.extend(world.state.current().map(|stored| Ok(too_new(world, stored, &errors))));
    }
    if world.plan.failed_with(UNSERVED) {
        examined.extend(world.state.current().map(|stored| manifest(world, stored)));
    }
    if world.plan.failed_with(NO_UPGRADE) {
        examined.extend(world.state.current().map(|stored| Ok(old_schema(world, stored))));
    }
    if world.plan.failed_with(NO_NODE) {
        examined.extend(world.state.current().map(|stored| taint(world, stored)));
    }
    examined
}

fn manifest(world: &World<'_>, stored: &Stored) -> Examined {
    // Only a type that takes any kind can hold one whose definition has gone.
    let resource_type = stored.address.resource_type();
    let takes_any_kind = subject_of_type(resource_type).is_some_and(|it| it.kind.is_empty());
    let is_read_anew = |object: &&ObjectId| {
        provider_for(&stored.provider)
            .converts()
            .and_then(|it| it.reading(resource_type, object, Guide::Stored(stored)))
            .is_some()
    };
    let Some(object) = stored.object.as_ref().filter(|_| takes_any_kind).filter(is_read_anew)
    else {
        return Ok(None);
    };
    let ObjectId { api_version, kind, .. } = object;
    let message = format!(
        "The entry holds {object} as {api_version}, which the cluster no longer serves, so no plan can succeed."
    );
    let diagnosis = world.diagnose(Rule::UnreadableEntry, &stored.address, Some(object), message);
    match world.fate(&stored.provider, object)? {
        Fate::Served(versions) if versions.iter().any(|it| it.api_version == *api_version) => {
            Ok(None)
        }
        Fate::Served(versions) => reread(world, stored, object, versions[0], diagnosis),
        Fate::Gone => Ok(Some(drop_entry(
            stored,
            diagnosis.and(format!("Nothing defines {kind} any more, so the object is gone.")),
        ))),
        Fate::Hidden => Ok(Some(
            diagnosis
                .and(
                    "The object may still be stored: a CRD of that group serves no \
                     version, or CRDs cannot be listed.",
                )
                .blocked(format!("Have the CRD serve a version again. {}", by_hand(stored))),
        )),
    }
}

/// The object may live on under another version, at which the provider can import it.
fn reread(
    world: &World<'_>,
    stored: &Stored,

    object: &ObjectId,
    served: &Served,
    diagnosis: Diagnosis,
) -> Examined {
    let (address, version) = (&stored.address, &served.api_version);
    let object = ObjectId::new(version, &object.kind, object.namespace.as_deref(), &object.name);
    let Some(live) = world.live(&stored.provider, &object)? else {
        return Ok(Some(drop_entry(
            stored,
            diagnosis.and(format!("It is absent as {version} too.")),
        )));
    };
    let diagnosis = diagnosis.and(format!("The object lives on as {version}."));
    // An import would undo a taint, and has no block to answer to once that is gone.
    if stored.taint.is_some() || world.config.resource(address).is_none() {
        let help = format!(
            "Run `terraform state rm {}`, and delete the object yourself if it is to go.",
            shell_word(address)
        );
        return Ok(Some(diagnosis.blocked(help)));
    }
    let (action, done) = (
        format!("have the provider read it as {version}"),
        format!("Had the provider read it as {version}."),
    );
    let edits = entry::reread(world, stored, address, &stored.provider, &object, live);
    Ok(edits.map(|edits| diagnosis.repairable(&action, done, edits)))
}

fn taint(world: &World<'_>, stored: &Stored) -> Examined {
    let Some(node) = stored.patched.as_ref().filter(|it| it.is_core("Node")) else {
        return Ok(None);
    };
    if world.live(&stored.provider, node)?.is_some() {
        return Ok(None);
    }
    let message =
        format!("The entry is for a taint on {node}, which is gone, so no plan can succeed.");
    let diagnosis = world.diagnose(Rule::UnreadableEntry, &stored.address, Some(node), message);
    Ok(Some(drop_entry(stored, diagnosis)))
}

/// Helm provider 3 has no upgrade for an entry from 2.8 or earlier. The schema that followed differs
/// only in its number.
fn old_schema(world: &World<'_>, stored: &Stored) -> Option<Proposal> {
    if stored.provider.name != HELM || stored.schema_version > 0 || !has_helm_3(world) {
        return None;
    }
    let address = world.config.destination(&stored.address);
    let message = "This entry was written by helm provider 2.8 or earlier. Provider 3 cannot \
                   upgrade it, so every plan fails.";
    let mut diagnosis =
        world.diagnose(Rule::UnreadableEntry, &address, stored.object.as_ref(), message.into());
    if world.config.resource(&address).is_some_and(|it| it.arguments.contains("set_wo")) {
        diagnosis = diagnosis.and(
            "Provider 3 will take it to have set_wo_revision 1, so set_wo is sent only with a \
             higher one.",
        );
    }
    let fields = vec![field(&["schema_version"], Some(json!(1)))];
    Some(diagnosis.repairable(
        "give it the schema version that provider 3 can upgrade",
        "Gave it the schema version that provider 3 can upgrade.",
        [StateEdit::Amend { address: stored.address.clone(), fields }],
    ))
}

/// Helm provider 3 takes any failure to read a release for its absence, and an apply saves that.
fn dropped_by_refresh(world: &World<'_>, step: &Step) -> Examined {
    let Step { address, provider, .. } = step;
    let Some(release) = step.object.as_ref().filter(|_| provider.name == HELM && has_helm_3(world))
    else {
        return Ok(None);
    };
    let error = |cause: &str, way_out: &str| {
        Err(Unread::Denied(Denied(format!(
            "{cause}, so provider {provider} takes {release} for gone, and an apply would lose the \
             entry of {address}; {way_out}"
        ))))
    };
    // Asked for by itself, a cluster that does not answer is an error.
    match world.cluster(provider).and_then(|_| world.history(provider, release)) {
        // `check` may run as a reader, whose plan is never applied.
        Err(Unread::Denied(_)) if world.policy.is_check => Ok(None),
        Err(Unread::Denied(Denied(why))) => error(
            &format!("the release's records cannot be read ({why})"),
            "let the provider's identity read them",
        ),
        Ok(History::Latest(_)) => error(
            "the release is there, but the plan could not read it",
            "check the provider's credentials, and plan again",
        ),
        Ok(History::Unreadable(record, why)) => {
            error(&format!("{record} cannot be read ({why})"), "restore that record")
        }
        Ok(History::Absent | History::Elsewhere) => Ok(None),
        Err(question) => Err(question),
    }
}

fn has_helm_3(world: &World<'_>) -> bool {
    world.versions.get(&HELM).is_some_and(|version| version.major >= 3)
}

fn too_new(world: &World<'_>, stored: &Stored, errors: &[&String]) -> Option<Proposal> {
    let address = world.config.destination(&stored.address);
    errors.iter().find(|error| mentions(error, &[&format!(" of {address} was ")]))?;
    let provider = stored.provider.name;
    let installed = world.versions.get(&provider).map(|version| format!(" ({version})"));
    let message = format!(
        "A newer {} provider than the installed one{} wrote this entry, so no plan can succeed.",
        provider,
        installed.unwrap_or_default(),
    );
    let wanted = provider_for(&stored.provider)
        .converts()
        .and_then(|it| it.least_version(stored))
        .map_or("the version that last applied it".into(), |it| format!("version {it} or later"));
    let help = format!(
        "Install {wanted}: allow it in required_providers, and run `terraform init -upgrade`."
    );
    Some(
        world
            .diagnose(Rule::UnreadableEntry, &address, stored.object.as_ref(), message)
            .blocked(help),
    )
}

fn drop_entry(stored: &Stored, diagnosis: Diagnosis) -> Proposal {
    let repair = StateEdit::Drop { address: stored.address.clone() };
    diagnosis.repairable("drop the entry", "Dropped the entry.", vec![repair])
}

fn by_hand(stored: &Stored) -> String {
    format!(
        "If you know the object to be gone, run `terraform state rm {}`.",
        shell_word(&stored.address)
    )
}

fn explains(error: &str) -> bool {
    mentions(error, NO_UPGRADE)
        || [UNSERVED, NO_NODE, TOO_NEW].iter().any(|phrases| mentions(error, phrases))
}
