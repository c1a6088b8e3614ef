//! `removed-api`: an API version is not served, or soon will not be.

use std::collections::BTreeSet;

use preapply_core::unstable::{
    Proposal, Scope, Served, Step, Verb, is_built_in, listing, removed_in,
};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Cause, Judged, Optional, Refusal, Verdicts, World, all_at_once};
use preapply_providers::unstable::{Conversion, provider_for};
use serde_json::Value;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let unserved = verdicts.refused(|cause| cause == Cause::MissingApi);
    let unserved = unserved.map(|(judged, refusal)| {
        Ok(world
            .undefined_kind(&judged.step.provider, refusal.reply)?
            .is_none()
            .then(|| examine(world, judged, refusal)))
    });
    let definitions =
        verdicts.writes.iter().map(|it| &it.step).filter(|it| it.verb == Verb::Updates);
    let releases = world
        .objects
        .releases()
        .filter(|it| matches!(it.verb, Verb::Holds | Verb::Updates) && it.is_planned);
    unserved
        .chain(definitions.map(|step| withdrawn(world, step)))
        .chain(releases.map(|step| recorded(world, step)))
        .collect()
}

/// A version that an update of a CRD stops serving, and that something still writes.
fn withdrawn(world: &World<'_>, step: &Step) -> Examined {
    let Some((crd, (plural, group))) =
        step.object.as_ref().and_then(|it| Some((it, it.defines()?)))
    else {
        return Ok(None);
    };
    let content = world.content(step);
    let Some(versions) = content["spec"]["versions"].as_array() else { return Ok(None) };
    let stays = |api_version: &str| {
        versions.iter().any(|it: &Value| {
            it["served"] != false && it["name"].as_str() == api_version.rsplit('/').next()
        })
    };
    let served = world.served(&step.provider, group).if_allowed()?.unwrap_or_default();
    let going = served.iter().filter(|it| it.plural == plural && !stays(&it.api_version));
    for kind in going {
        let Served { api_version, kind: name, .. } = kind;
        let diagnose = |users| {
            world.diagnose_step(
                Rule::RemovedApi,
                step,
                format!("The apply stops serving {api_version} in {crd}, but {users}."),
            )
        };
        let is_user = |it: &&Step| {
            it.holds_afterwards()
                && it.subject.kind == *name
                && it.subject.api_version == *api_version
                && it.provider.alias == step.provider.alias
        };
        let parts = all_at_once(
            world
                .expand(world.objects.releases())?
                .iter()
                .filter(|it| it.is_known())
                .map(|it| world.parts(it)),
        )?
        .concat();
        let own: BTreeSet<&Address> =
            world.objects.planned().chain(&parts).filter(is_user).map(|it| &it.address).collect();
        if !own.is_empty() {
            return Ok(Some(
                diagnose(format!("{} still writes {name} so", listing(own)))
                    .blocked("Move those to a version that stays, and apply that first."),
            ));
        }
        let held = &world.inventory(&step.provider, Scope::Kind(kind.clone(), None))?.objects;
        // What this apply writes is at another version by then, and so is the operator that it upgrades.
        let is_ours = |object| {
            world.objects.on(object).next().is_some()
                || parts.iter().any(|it| it.object.as_ref() == Some(object))
        };
        let writers = held
            .iter()
            .filter(|(object, _)| !is_ours(object))
            .filter_map(|(object, live)| Some((object, live.writers_at(api_version).next()?)));
        if let [(object, manager), more @ ..] = &Vec::from_iter(writers)[..] {
            let more =
                if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
            return Ok(Some(
                diagnose(format!("{manager} last wrote {object}{more} at that version"))
                    .warning("First move whatever writes those to a version that stays."),
            ));
        }
    }
    Ok(None)
}

/// Helm reads the stored manifest at each upgrade, and fails on a version that is gone by then.
fn recorded(world: &World<'_>, release: &Step) -> Examined {
    let Some(latest) = world.latest(release)? else { return Ok(None) };
    let cluster = &world.cluster(&release.provider)?.version;
    let mut listed = latest.manifest.objects().into_iter().flat_map(|it| it.keys());
    let Some((object, minor)) = listed.find_map(|it| Some((it, removed_in(&it.api_version)?)))
    else {
        return Ok(None);
    };
    let rendered = world.contents(release)?.rendering().and_then(|it| it.get_key_value(object));
    let is_mended = rendered.is_none_or(|(it, _)| it.api_version != object.api_version)
        && world.opaque_upstream(&release.address).next().is_none();
    if release.writes() && (is_mended || cluster.minor >= minor) {
        return Ok(None);
    }
    let message = format!(
        "Its installed revision has {object} as {}, which Kubernetes serves only below 1.{minor}. From \
 then on, every upgrade of the release fails.",
        object.api_version
    );
    let help = match cluster.minor < minor {
        true => {
            "Upgrade the release to a chart that writes a current version, and apply that before the cluster's upgrade."
        }
        false => "Rewrite that record with Helm's mapkubeapis plugin.",
    };
    Ok(Some(world.diagnose_step(Rule::RemovedApi, release, message).warning(help)))
}

fn examine(world: &World<'_>, judged: &Judged<'_>, refusal: &Refusal<'_>) -> Proposal {
    if let Some(kind) = refusal.reply.missing_kind() {
        return in_manifest(world, judged, refusal, &kind);
    }
    let operation = &refusal.reply.operation;
    let message = format!(
        "{} writes {} as {}, which this cluster does not serve: the server could not find the \
         requested resource.",
        judged.step.address.resource_type(),
        operation.plural,
        operation.api_version(),
    );
    let help = match successor(judged.step) {
        Some(successor) => format!("Use {successor} instead."),
        None => "No other type writes this kind. Remove the resource, or write a version that \
                 the cluster serves as a manifest."
            .into(),
    };
    world.diagnose_step(Rule::RemovedApi, judged.step, message).conclude_like(refusal, &help)
}

/// In a chart or a kubectl manifest, the version is the author's choice.
fn in_manifest(
    world: &World<'_>,
    judged: &Judged<'_>,
    refusal: &Refusal<'_>,
    kind: &ObjectId,
) -> Proposal {
    let message = format!(
        "{} needs an API that this cluster does not serve: no matches for kind \"{}\" in version \"{}\".",
        judged.subject(),
        kind.kind,
        kind.api_version,
    );
    let help = if refusal.reply.message().contains("current release manifest") {
        "It is in the installed revision. Rewrite that record with Helm's mapkubeapis plugin."
    } else if is_built_in(&kind.api_version) {
        "Use a version that the cluster serves, or a newer chart."
    } else {
        "Use a version that its CRD serves, or update the CRD first."
    };
    world.diagnose_step(Rule::RemovedApi, judged.step, message).conclude_like(refusal, help)
}

/// The type for the same kind under the newest other API version.
fn successor(step: &Step) -> Option<String> {
    let (provider, own) = (provider_for(&step.provider).converts()?, step.address.resource_type());
    provider
        .twins(own)
        .into_iter()
        .rfind(|twin| provider.conversion(own, twin) == Some(Conversion::Reread))
}
