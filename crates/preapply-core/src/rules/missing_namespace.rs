//! `missing-namespace`: an object goes into a namespace that does not exist.

use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdicts};
use crate::model::{Proposal, Rule, shell_word};
use crate::remedies::Examined;

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let homeless = verdicts.refused(|cause| cause == Cause::MissingNamespace);
    homeless.map(|(judged, refusal)| Ok(examine(world, judged, refusal))).collect()
}

fn examine(world: &World<'_>, judged: &Judged<'_>, refusal: &Refusal<'_>) -> Option<Proposal> {
    let namespace = refusal.reply.operation.namespace.as_ref()?;
    let message = format!(
        "{} goes into a namespace that no resource of this plan declares: namespaces \
         \"{namespace}\" not found.",
        judged.subject(),
    );
    let help = format!(
        "Correct the name, declare the namespace and refer to it, or run \
         `kubectl create namespace {}`.",
        shell_word(namespace)
    );
    Some(refusal.conclude(judged.diagnose(world, Rule::MissingNamespace, message), &help))
}
