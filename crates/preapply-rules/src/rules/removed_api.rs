//! `removed-api`: the type's API version is not served.

use preapply_core::unstable::{Proposal, Step, is_built_in};
use preapply_core::{ObjectId, Rule};
use preapply_providers::unstable::{Conversion, provider_for};

use super::Logic;
use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdicts};
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let unserved = verdicts.refused(|cause| cause == Cause::MissingApi);
    unserved.map(|(judged, refusal)| Ok(Some(examine(world, judged, refusal)))).collect()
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
    refusal.conclude(judged.diagnose(world, Rule::RemovedApi, message), &help)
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
        "Install its CRD first, or use a version that the CRD serves."
    };
    refusal.conclude(judged.diagnose(world, Rule::RemovedApi, message), help)
}

/// The type for the same kind under the newest other API version.
fn successor(step: &Step) -> Option<String> {
    let (provider, own) = (provider_for(&step.provider), step.address.resource_type());
    provider
        .twins(own)
        .into_iter()
        .rfind(|twin| provider.conversion(own, twin) == Some(Conversion::Reread))
}
