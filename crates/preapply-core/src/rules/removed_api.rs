//! `removed-api`: the type's API version is not served.

use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdicts};
use crate::model::{Proposal, Rule};
use crate::remedies::Examined;

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let unserved = verdicts.refused(|cause| cause == Cause::MissingApi);
    unserved.map(|(judged, refusal)| Ok(Some(examine(world, judged, refusal)))).collect()
}

fn examine(world: &World<'_>, judged: &Judged<'_>, refusal: &Refusal<'_>) -> Proposal {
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
