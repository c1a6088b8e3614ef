//! `destroys-data`: the plan deletes something that takes data, or other objects, with it.

use std::collections::HashSet;

use crate::facts::verdict::{Verdicts, comes_with_namespace};
use crate::facts::{World, openshift, owner};
use crate::model::{
    Action, Address, Inventory, Live, ObjectId, Optional, ProviderRef, Rule, Scope, Served,
    TOKEN_ACCOUNT_NAME, Unchecked, Unread, listing,
};
use crate::providers::{Claim, Verb, release_of};
use crate::remedies::Examined;

/// How many objects a finding names.
const NAMED: usize = 8;
/// Kubernetes and controllers keep these up for other objects' sake.
const BY_PRODUCTS: [&str; 4] = ["Endpoints", "EndpointSlice", "Event", "Lease"];

/// What goes with an object.
enum Loss {
    Nothing,
    /// A sentence on it.
    This(String),
    /// These cannot be read.
    Unknown(String),
}

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let examine = |(object, claim): (&ObjectId, &Claim)| {
        let Loss::This(loss) = loss(world, &claim.provider, object)? else { return Ok(None) };
        let is_replaced =
            world.plan.step(&claim.address).is_some_and(|it| it.action != Action::Delete);
        let (verb, help) = if is_replaced {
            (
                "replace",
                "If that is not meant, take back the change that forces it. If it is, back up first.",
            )
        } else {
            (
                "delete",
                "To keep it, use a `removed` block with `destroy = false`. If it is to go, back up first.",
            )
        };
        let message = format!("The plan would {verb} {object}. {loss}");
        Ok(Some(
            world.diagnose(Rule::DestroysData, &claim.address, Some(object), message).warning(help),
        ))
    };
    doomed(world, verdicts).into_iter().map(examine).collect()
}

/// The deletions of which it cannot be told what they take along.
pub(super) fn unchecked(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Unchecked> {
    let unknown = |(object, claim): (&ObjectId, &Claim)| match loss(world, &claim.provider, object)
    {
        Ok(Loss::Unknown(what)) => Some(Unchecked::new(
            claim.address.clone(),
            format!("what would go with it is not known: {what}"),
        )),
        _ => None,
    };
    doomed(world, verdicts).into_iter().filter_map(unknown).collect()
}

/// What the apply deletes, once the repairs are made. Other rules stop it if it is only changing hands.
fn doomed<'a>(world: &World<'a>, verdicts: &Verdicts<'_>) -> Vec<(&'a ObjectId, &'a Claim)> {
    let writes = verdicts.all.iter().map(|judged| judged.write);
    let destroying: HashSet<&Address> =
        writes.filter(|it| it.step.action.destroys()).map(|it| &it.address).collect();
    let is_renamed = |object, claim: &Claim| {
        world.policy.runs(Rule::Renamed)
            && world
                .declarers(object)
                .any(|it| it.address != claim.address && it.provider == claim.provider)
    };
    let mut doomed: Vec<_> = world
        .claims
        .all()
        .filter(|(object, claim)| {
            claim.verb == Verb::Deletes
                && destroying.contains(&claim.address)
                && !is_renamed(object, claim)
        })
        .collect();
    doomed.sort_by_key(|(object, claim)| (&claim.address, *object));
    doomed
}

fn loss(world: &World<'_>, provider: &ProviderRef, object: &ObjectId) -> Result<Loss, Unread> {
    if let Some(role) = owner::vital_role(object) {
        return Ok(Loss::This(role.into()));
    } else if object.is_core("Namespace") {
        let held = world.inventory(provider, Scope::Namespace(object.name.clone()))?;
        return Ok(along(held, |it, live| !is_furniture(it, live) && !is_deleted(world, it, live)));
    } else if let Some((plural, group)) = object.defines() {
        let served = world.served(provider, group).if_allowed()?.unwrap_or_default();
        let Some(kind) = served.iter().find(|it| it.plural == plural) else {
            return Ok(Loss::Unknown(format!("{plural} cannot be listed")));
        };
        let held = world.inventory(provider, Scope::Kind(kind.clone(), None))?;
        return Ok(along(held, |it, live| !is_deleted(world, it, live)));
    } else if *object
        == ObjectId::release(object.namespace.as_deref().unwrap_or_default(), &object.name)
    {
        return of_release(world, provider, object);
    }
    let loss = match object {
        it if it.is_core("PersistentVolumeClaim") => {
            "It is bound, and its volume's data goes with it unless the reclaim policy is Retain."
        }
        it if it.is_core("PersistentVolume") => {
            "It is bound, and its claim would lose its storage."
        }
        _ => return Ok(Loss::Nothing),
    };
    Ok(match world.live(provider, object).if_allowed()? {
        None => Loss::Unknown("this identity may not read it".into()),
        Some(live) if live.is_some_and(Live::is_bound) => Loss::This(loss.into()),
        Some(_) => Loss::Nothing,
    })
}

/// Helm marks what an uninstall deletes. A chart's `crds/` folder gets no mark, and stays.
fn of_release(
    world: &World<'_>,
    provider: &ProviderRef,
    release: &ObjectId,
) -> Result<Loss, Unread> {
    let mut both = Inventory::default();
    for scope in [
        Scope::Kind(Served::claims(), release.namespace.clone()),
        Scope::Kind(Served::definitions(), None),
    ] {
        let held = world.inventory(provider, scope)?;
        both.objects.extend(
            held.objects
                .iter()
                .filter(|(_, live)| release_of(live).as_ref() == Some(release))
                .cloned(),
        );
        both.unlisted.extend(held.unlisted.iter().cloned());
    }
    Ok(along(&both, |_, live| !is_kept_by_helm(live)))
}

fn along(held: &Inventory, is_lost: impl Fn(&ObjectId, &Live) -> bool) -> Loss {
    let lost = held.objects.iter().filter(|(it, live)| !live.is_terminating() && is_lost(it, live));
    let mut lost: Vec<&ObjectId> = lost.map(|(object, _)| object).collect();
    lost.sort_by_key(|it| (it.kind != "PersistentVolumeClaim", *it));
    let mut names: Vec<String> = lost.iter().take(NAMED).map(ToString::to_string).collect();
    match (lost.len().saturating_sub(NAMED), held.is_whole()) {
        _ if lost.is_empty() && held.is_whole() => return Loss::Nothing,
        _ if lost.is_empty() => return Loss::Unknown(unlisted(held)),
        (0, true) => {}
        (0, false) => names.push("perhaps more that cannot be listed".into()),
        (more, true) => names.push(format!("{more} more")),
        (more, false) => names.push(format!("at least {more} more")),
    }
    Loss::This(format!("With it would go {}.", listing(names)))
}

fn unlisted(held: &Inventory) -> String {
    match &held.unlisted[..] {
        [] => "it holds too many objects to list".into(),
        [a, b, _, _, ..] => {
            format!("{a}, {b} and {} more kinds cannot be listed", held.unlisted.len() - 2)
        }
        few => format!("{} cannot be listed", listing(few)),
    }
}

/// Whether it is in every namespace, or only there for another object, which is named in its place.
fn is_furniture(object: &ObjectId, live: &Live) -> bool {
    let is_owned =
        !live.metadata.owner_references.is_empty() && !object.is_core("PersistentVolumeClaim");
    is_owned
        || comes_with_namespace(object)
        || openshift::furnishes(object)
        || BY_PRODUCTS.contains(&&*object.kind)
        || live.metadata.annotations.contains_key(TOKEN_ACCOUNT_NAME)
}

/// Whether this plan deletes it itself, alone or with its release.
fn is_deleted(world: &World<'_>, object: &ObjectId, live: &Live) -> bool {
    let label = |key| live.metadata.labels.get(key);
    let record = label("owner").filter(|it| *it == "helm").and(label("name"));
    let recorded =
        record.zip(object.namespace.as_ref()).map(|(name, home)| ObjectId::release(home, name));
    let release = release_of(live).filter(|_| !is_kept_by_helm(live)).or(recorded);
    let mut claims = [object].into_iter().chain(&release).flat_map(|it| world.claims.on(it));
    claims.any(|claim| claim.verb == Verb::Deletes)
}

fn is_kept_by_helm(live: &Live) -> bool {
    live.metadata.annotations.get("helm.sh/resource-policy").is_some_and(|policy| policy == "keep")
}
