//! Findings from the table of the providers' known faults, each under the rule that its row names.

use preapply_core::Address;
use preapply_core::unstable::{Proposal, Step, is_empty};
use preapply_forecast::unstable::grants_writes;
use preapply_picture::unstable::{Judged, Source, Unread, Verdicts, World, Write, options};
use preapply_providers::unstable::{FAULTS, Fault, Resource, Sign, provider_of};

use super::{Diagnose, Diagnosis, Examined};
use crate::facts::failures;

/// The faults that the writes would meet, though their dry runs do not fail.
pub(crate) fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let examine = |judged: &Judged<'_>, fault: &Fault| {
        let Judged { step, .. } = judged;
        if !shows(world, verdicts, step, fault.sign)? {
            return Ok(None);
        }
        let message = format!("{} {}", judged.subject(), describe(world, step, fault));
        Ok(Some(conclude(world.diagnose_step(fault.rule, step, message), fault)))
    };
    let written = verdicts.all.iter().filter(|it| it.step.holds_afterwards());
    let each = written.flat_map(|judged| {
        candidates(world, &judged.step.address).map(move |fault| examine(judged, fault))
    });
    each.collect()
}

/// The faults that have failed the plan.
pub(crate) fn in_failed_plan(world: &World<'_>) -> Vec<Examined> {
    let examine = |(address, error): (Address, String)| {
        let fault = behind(world, &address, &error)?;
        let message =
            format!("It cannot be planned, by a fault of {}: {}.", fault.provider, fault.what);
        Some(conclude(world.diagnose(fault.rule, &address, None, message), fault))
    };
    failures::with(world.plan, &[""]).into_iter().map(|it| Ok(examine(it))).collect()
}

/// Whether [`in_failed_plan`] may know `error`.
pub(crate) fn explains(error: &str) -> bool {
    FAULTS.iter().any(|it| it.sign == Sign::Error && it.ends_in(error))
}

/// The fault that makes the resource at `address` end in `error`.
pub(crate) fn behind(world: &World<'_>, address: &Address, error: &str) -> Option<&'static Fault> {
    candidates(world, address).find(|it| it.sign == Sign::Error && it.ends_in(error))
}

/// The rest of a sentence whose subject is the object of `step`.
pub(crate) fn describe(world: &World<'_>, step: &Step, fault: &Fault) -> String {
    let provider = format!("{} {}", fault.provider, world.version_of(step));
    let folder = options(step).shadowing_folder.filter(|_| fault.what.contains("a folder"));
    let folder = folder.map(|it| format!(" That folder is {it}.")).unwrap_or_default();
    format!("meets a known fault of the provider {}: {}.{folder}", provider.trim_end(), fault.what)
}

fn candidates<'a>(
    world: &World<'a>,
    address: &Address,
) -> impl Iterator<Item = &'static Fault> + use<'a> {
    let resource =
        Resource { block: world.config.resource(address), change: world.plan.change(address) };
    let (name, versions) =
        (provider_of(address.resource_type()).map(|it| it.name()), world.versions);
    let all = name.into_iter().flat_map(|name| Fault::of(name, versions.get(&name)));
    all.filter(move |it| (it.when)(resource))
}

fn conclude(diagnosis: Diagnosis, fault: &Fault) -> Proposal {
    if fault.is_certain { diagnosis.blocked(fault.remedy) } else { diagnosis.warning(fault.remedy) }
}

fn shows(
    world: &World<'_>,
    verdicts: &Verdicts<'_>,
    step: &Step,
    sign: Sign,
) -> Result<bool, Unread> {
    let is_own = |it: &&Write<'_>| it.step.address == step.address;
    let own = |kind| verdicts.writes.of_kind(kind).filter(is_own).filter(|it| !it.step.destroys());
    Ok(match sign {
        Sign::Plan => true,
        Sign::ChartInFolder => match options(step).shadowing_folder {
            Some(folder) => world.local_chart(&step.provider, &folder)?.is_some(),
            None => false,
        },
        Sign::SecretToBeFilled => {
            let is_blank = |it: &Write<'_>| {
                it.source == Source::Manifest
                    && it.step.creates()
                    && is_empty(&it.content()["data"])
            };
            let mut roles = own("Role").chain(own("ClusterRole"));
            own("Secret").any(is_blank)
                && own("Deployment").chain(own("StatefulSet")).any(|it| it.wait.is_some())
                && roles.any(|it| grants_writes(it.content(), "", "secrets", false))
        }
        Sign::Error | Sign::Wait | Sign::None => false,
    })
}
