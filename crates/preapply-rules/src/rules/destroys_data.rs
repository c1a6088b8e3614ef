//! `destroys-data`: the plan deletes something that takes data, or other objects, with it.

use preapply_core::unstable::{
    Action, Inventory, Live, OpenShift, Proposal, ProviderRef, Scope, Step, TOKEN_ACCOUNT_NAME,
    Taint, Verb, listing, shell_word,
};
use preapply_core::{ObjectId, Rule, Unchecked};
use preapply_helm::unstable::recorded_release;
use preapply_providers::unstable::{Caveat, provider_for};

use super::Logic;
use crate::facts::verdict::Verdicts;
use crate::facts::{World, owner};
use crate::remedies::Examined;
use crate::snapshot::{Optional, Unread};

pub(super) const LOGIC: Logic = Logic { foretell, unchecked, ..Logic::NONE };

/// How many objects a finding names.
const NAMED: usize = 8;
/// Kubernetes and controllers keep these up for other objects' sake.
const BY_PRODUCTS: [&str; 4] = ["Endpoints", "EndpointSlice", "Event", "Lease"];

/// What goes with an object.
enum Loss {
    Nothing,
    /// A sentence on it.
    This(String),
    /// The same where the disk stays, so that the data can be had back.
    Recoverable(String),
    /// These cannot be read.
    Unknown(String),
}

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let blanked = verdicts.all.iter().map(|judged| Ok(blanked(world, judged.step)));
    doomed(verdicts).map(|(step, object)| examine(world, step, object)).chain(blanked).collect()
}

fn blanked(world: &World<'_>, step: &Step) -> Option<Proposal> {
    let Caveat { what, help } = provider_for(&step.provider).blanked_input(step, world.config)?;
    let skip = shell_word(format!("{}={}", Rule::DestroysData, step.address));
    Some(
        world
            .diagnose_step(Rule::DestroysData, step, what)
            .blocked(format!("{help}. If they are to go, pass --skip {skip}.")),
    )
}

/// The deletions of which it cannot be told what they take along.
fn unchecked(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Unchecked> {
    let unknown = |(step, object): (&Step, &ObjectId)| match loss(world, step, object) {
        Ok(Loss::Unknown(what)) => Some(Unchecked::new(
            step.address.clone(),
            format!("what would go with it is not known: {what}"),
        )),
        _ => None,
    };
    doomed(verdicts).filter_map(unknown).collect()
}

fn doomed<'v>(verdicts: &'v Verdicts<'_>) -> impl Iterator<Item = (&'v Step, &'v ObjectId)> {
    verdicts
        .earlier_changes
        .writes()
        .iter()
        .filter(|step| step.destroys())
        .filter_map(|step| Some((step, step.object.as_ref()?)))
}

fn examine(world: &World<'_>, step: &Step, object: &ObjectId) -> Examined {
    let skip = shell_word(format!("{}={}", Rule::DestroysData, step.address));
    let is_abandoned = step.release.is_none()
        && step.change.action == Action::Delete
        && step.entry.as_ref().is_some_and(|it| it.is_unapplied_adoption());
    if is_abandoned && !world.plan.is_destroy && !changes_hands(world, step, object)? {
        let message = format!(
            "The plan would delete {object}, which was adopted for a change that was never applied."
        );
        let help = format!(
            "To give it back, run `preapply undo` or `terraform state rm {}`. If it is to go, pass \
             --skip {skip}.",
            shell_word(&step.address)
        );
        return Ok(Some(world.diagnose_step(Rule::DestroysData, step, message).blocked(help)));
    }
    let (loss, is_certain) = match loss(world, step, object)? {
        Loss::Nothing | Loss::Unknown(_) => return Ok(None),
        _ if changes_hands(world, step, object)? => return Ok(None),
        Loss::This(loss) => (loss, true),
        Loss::Recoverable(loss) => (loss, false),
    };
    let (what, way_out) = match step.change.action {
        Action::Update => (
            "The upgrade would delete",
            "put it back in the chart, or annotate it with `helm.sh/resource-policy=keep`",
        ),
        _ if step.verb == Verb::Unpatches => (
            "The plan would take its data out of",
            "keep this block, or use a `removed` block with `destroy = false`",
        ),
        Action::Replace { .. } => ("The plan would replace", "take back the change that forces it"),
        _ => ("The plan would delete", "use a `removed` block with `destroy = false`"),
    };
    let diagnosis =
        world.diagnose_step(Rule::DestroysData, step, format!("{what} {object}. {loss}"));
    let help = format!("If that is not meant, {way_out}. If it is, back up first");
    Ok(Some(match is_certain && !world.plan.is_destroy && !is_asked_for(step, object) {
        true => diagnosis.blocked(format!("{help}, and pass --skip {skip}.")),
        false => diagnosis.warning(help + "."),
    }))
}

/// Whether the loss is the plain meaning of what the user wrote.
fn is_asked_for(step: &Step, object: &ObjectId) -> bool {
    let taint = step.entry.as_ref().and_then(|entry| entry.taint.as_ref());
    let is_asked = match step.change.action {
        _ if step.is_deposed() => false,
        Action::Delete => true,
        Action::Replace { .. } => {
            step.change.is_replace_requested || taint.is_some_and(|it| *it != Taint::FailedCreate)
        }
        _ => false,
    };
    // Whoever removes a release has not asked for the objects that others keep under its CRDs.
    is_asked && !(step.release.is_some() && object.defines().is_some())
}

/// Whether another address is to have the object, so that this deletion is the fault, not what goes with it.
fn changes_hands(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<bool, Unread> {
    let is_taken = |object| {
        Ok(world.custody(&step.provider, object)?.holders().any(|it| it.address != step.address))
    };
    Ok(step.verb == Verb::Deletes
        && (is_taken(object)?
            || step
                .release
                .as_ref()
                .filter(|_| step.change.action.destroys())
                .map_or(Ok(false), is_taken)?))
}

fn loss(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<Loss, Unread> {
    let provider = &step.provider;
    if let Some(role) =
        owner::vital_role(object).filter(|_| !step.subject.is_patch || step.subject.patches_data)
    {
        return Ok(Loss::This(role.into()));
    } else if step.subject.is_patch {
        return Ok(Loss::Nothing);
    } else if object.is_core("Namespace") {
        let held = world.inventory(provider, Scope::Namespace(object.name.clone()))?;
        return along(world, provider, held, |it, live| !is_incidental(it, live));
    } else if let Some((plural, group)) = object.defines() {
        let served = world.served(provider, group).if_allowed()?.unwrap_or_default();
        let Some(kind) = served.iter().find(|it| it.plural == plural) else {
            return Ok(Loss::Unknown(format!("{plural} cannot be listed")));
        };
        return along(
            world,
            provider,
            world.inventory(provider, Scope::Kind(kind.clone(), None))?,
            |_, _| true,
        );
    } else if object.is_release() {
        // Its objects have steps of their own.
        let is_listed = world.contents(step)?.has_manifest();
        return Ok(if is_listed {
            Loss::Nothing
        } else {
            Loss::Unknown("its records cannot be read".into())
        });
    } else if object.is_core("PersistentVolumeClaim") || object.is_core("PersistentVolume") {
        return of_storage(world, provider, object);
    }
    Ok(Loss::Nothing)
}

fn of_storage(
    world: &World<'_>,
    provider: &ProviderRef,
    object: &ObjectId,
) -> Result<Loss, Unread> {
    let Some(live) = world.live(provider, object).if_allowed()? else {
        return Ok(Loss::Unknown("this identity may not read it".into()));
    };
    let Some(live) = live.filter(|live| live.is_bound()) else { return Ok(Loss::Nothing) };
    let (volume, loss) = match live
        .volume()
        .map(|name| ObjectId::new("v1", "PersistentVolume", None, name))
    {
        _ if object.is_core("PersistentVolume") => (Some(live), "its claim would lose its storage"),
        Some(volume) => (
            world.live(provider, &volume).if_allowed()?.flatten(),
            "its pods would lose its volume",
        ),
        None => (None, ""),
    };
    Ok(match volume {
        Some(volume) if volume.is_retained() => {
            Loss::Recoverable(format!("It is bound, and {loss}. The disk is retained."))
        }
        Some(_) => Loss::This(format!("It is bound, and {loss}, data and all.")),
        None => Loss::This(
            "It is bound, and its volume's data goes with it unless the reclaim policy is Retain."
                .into(),
        ),
    })
}

/// Those of `held` that `count`, and that this plan does not delete itself.
fn along(
    world: &World<'_>,
    provider: &ProviderRef,
    held: &Inventory,
    counts: impl Fn(&ObjectId, &Live) -> bool,
) -> Result<Loss, Unread> {
    let mut lost = Vec::new();
    for (object, live) in
        held.objects.iter().filter(|(it, live)| !live.is_terminating() && counts(it, live))
    {
        let recorded = recorded_release(live);
        let is_deleted = world
            .custody(provider, recorded.as_ref().unwrap_or(object))?
            .deleters()
            .next()
            .is_some();
        lost.extend((!is_deleted).then_some(object));
    }
    lost.sort_by_key(|it| (it.kind != "PersistentVolumeClaim", *it));
    let mut names: Vec<String> = lost.iter().take(NAMED).map(ToString::to_string).collect();
    match (lost.len().saturating_sub(NAMED), held.is_whole()) {
        _ if lost.is_empty() && held.is_whole() => return Ok(Loss::Nothing),
        _ if lost.is_empty() => return Ok(Loss::Unknown(unlisted(held))),
        (0, true) => {}
        (0, false) => names.push("perhaps more that cannot be listed".into()),
        (more, true) => names.push(format!("{more} more")),
        (more, false) => names.push(format!("at least {more} more")),
    }
    Ok(Loss::This(format!("With it would go {}.", listing(names))))
}

fn unlisted(held: &Inventory) -> String {
    match &held.unlisted[..] {
        [a, b, _, _, ..] => {
            format!("{a}, {b} and {} more kinds cannot be listed", held.unlisted.len() - 2)
        }
        few => format!("{} cannot be listed", listing(few)),
    }
}

/// Whether it is in every namespace, or only there for another object, which is named in its place.
fn is_incidental(object: &ObjectId, live: &Live) -> bool {
    let is_owned =
        !live.metadata.owner_references.is_empty() && !object.is_core("PersistentVolumeClaim");
    is_owned
        || object.comes_with_namespace()
        || OpenShift::puts_in_every_namespace(object)
        || BY_PRODUCTS.contains(&&*object.kind)
        || live.metadata.annotations.contains_key(TOKEN_ACCOUNT_NAME)
}
