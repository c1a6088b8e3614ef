//! `removed-api`: the type's API version is not served.

use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdicts};
use crate::model::{ObjectId, Proposal, Rule};
use crate::providers::is_built_in;
use crate::remedies::Examined;

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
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
        judged.write.address.resource_type(),
        operation.plural,
        operation.api_version(),
    );
    let help = match judged.write.successor() {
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
    } else if is_built_in(kind) {
        "Use a version that the cluster serves, or a newer chart."
    } else {
        "Install its CRD first, or use a version that the CRD serves."
    };
    refusal.conclude(judged.diagnose(world, Rule::RemovedApi, message), help)
}
