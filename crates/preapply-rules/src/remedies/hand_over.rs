//! Gives a release the live objects that are in its chart's way.

use preapply_core::unstable::{
    ClusterWrite, Live, Proposal, ProviderRef, Repair, Step, Verb, is_built_in, listing, shell_word,
};
use preapply_core::{Address, ObjectId, Rule};
use preapply_helm::unstable::{History, flux_namespace, marked_release};
use preapply_picture::unstable::{Optional, Unread, World, all_at_once, options, takes_ownership};

use super::Diagnose;
use crate::facts::owner::{owner, vital_role};

/// What stands between a release and one object.
enum Obstacle {
    /// Nothing: a release deletes it in this apply.
    None,
    /// Only consent. These steps hold the object, and are about to destroy it.
    Consent(Vec<Step>),
    /// The step at this address may take the object out of the way.
    Step(Address),
    /// No consent overrides this reason.
    Never(String),
}

/// What to do about the objects that the dry run of `release` met, and that are not its own.
pub(crate) fn propose(
    world: &World<'_>,
    release: &Step,
    foreign: &[(ObjectId, Live)],
) -> Result<Vec<Proposal>, Unread> {
    let Some(name) = &release.object else { return Ok(Vec::new()) };
    let (mut named, mut free, mut leaving, mut steps, mut nevers) =
        (vec![], vec![], vec![], vec![], vec![]);
    let obstacles =
        all_at_once(foreign.iter().map(|(object, live)| obstacle(world, release, object, live)))?;
    for (found @ (object, _), obstacle) in foreign.iter().zip(obstacles) {
        match obstacle {
            Obstacle::None => continue,
            Obstacle::Consent(holders) => {
                leaving.extend(holders.into_iter().map(|holder| (holder, object)));
                free.push(found);
            }
            Obstacle::Step(step) => steps.push(step),
            Obstacle::Never(why) => nevers.push(why),
        }
        named.push(object);
    }
    let mut outcome = "Helm would fail with \"invalid ownership metadata\"";
    if !named.is_empty() && takes_ownership(world, release)? {
        // Helm takes them all, and only those that the apply also destroys are at risk.
        free.retain(|(object, _)| leaving.iter().any(|(_, doomed)| *doomed == object));
        (nevers, named) = (Vec::new(), free.iter().map(|(object, _)| object).collect());
        outcome = "Helm would take it";
    }
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let message = format!(
        "The chart of {name} needs what is there already and not marked as its own, so {outcome}: {}.",
        listing(named),
    );
    let mut diagnosis = world.diagnose_step(Rule::AlreadyExists, release, message);
    for note in nevers.iter().cloned().chain(caveats(release, &free, &leaving)) {
        diagnosis = diagnosis.and(note);
    }

    let has_consent = world.policy.adopt.iter().any(|pattern| pattern.names(&release.address));
    let consent = format!(
        "If the release should own all that, pass --adopt {} (exactly: no wildcard hands an object \
         to a release). The apply then overwrites it, and an uninstall deletes it.",
        shell_word(&release.address)
    );
    let one_owner = "One object can have only one owner: leave it out of the chart, give it another \
                     name there, or have its holder let go of it.";
    let help = if nevers.is_empty() && !free.is_empty() { &consent } else { one_owner };
    // An earlier step may mark or delete the objects itself.
    let preparer = world.opaque_upstream(&release.address).next();
    steps.extend(preparer.cloned());
    if !has_consent || !nevers.is_empty() || free.is_empty() {
        // A warning would let the apply destroy what is moving into the chart.
        let is_certain =
            !leaving.is_empty() || (preparer.is_none() && !(nevers.is_empty() && free.is_empty()));
        return Ok(vec![match steps.first().filter(|_| !is_certain) {
            None => diagnosis.blocked(help),
            Some(step) => diagnosis
                .and(format!("The change to {step} may clear the way, if it comes first."))
                .warning(format!("If it does not: {help}")),
        }]);
    }
    let mark = |(object, live): &&(ObjectId, Live)| {
        let write = ClusterWrite::HandOver {
            release: name.clone(),
            object: object.clone(),
            seen: live.clone().into(),
        };
        Repair::Cluster(release.provider.clone(), write)
    };
    let objects = listing(free.iter().map(|(object, _)| object));
    let handed = diagnosis.repairable(
        &format!("hand over {objects}"),
        format!("Handed {objects} over to the release."),
        free.iter().map(mark),
    );
    let drops = leaving.iter().filter_map(|(holder, object)| {
        let message = format!(
            "{object} moves into {}, but the apply would destroy it here.",
            release.address
        );
        Some(
            world
                .diagnose(Rule::AlreadyExists, &holder.address, Some(object), message)
                .drop_entry(holder.entry.as_ref()?),
        )
    });
    Ok([handed].into_iter().chain(drops).collect())
}

fn obstacle(
    world: &World<'_>,
    release: &Step,
    object: &ObjectId,
    live: &Live,
) -> Result<Obstacle, Unread> {
    if live.is_terminating() {
        return Ok(Obstacle::Never(format!("{object} is being deleted.")));
    }
    let custody = world.custody(&release.provider, object)?;
    let (mut doomed, mut is_let_go) = (Vec::new(), false);
    for other in custody.steps.iter().filter(|other| other.release != release.object) {
        let (holder, next) = (&other.address, world.objects.step(&other.address));
        match other.verb {
            Verb::Deletes if other.release.is_some() => return Ok(Obstacle::None),
            Verb::Forgets => is_let_go |= other.release.is_some(),
            Verb::Deletes if other.is_deposed() || next.is_some_and(Step::keeps_name) => {
                return Ok(Obstacle::Never(format!("{holder} holds {object}.")));
            }
            Verb::Deletes => doomed.push(other.clone()),
            Verb::Reads | Verb::Patches if !other.writes() => {}
            // An upgrade whose rendering is not known may drop the object.
            Verb::Holds
                if other.release.is_some()
                    && next.is_some_and(Step::writes)
                    && world.marked_holder(live)?.is_some() =>
            {
                return Ok(Obstacle::Step(holder.clone()));
            }
            // An update may be what adds the marks.
            Verb::Reads | Verb::Patches | Verb::Unpatches | Verb::Updates
                if other.release.is_none() =>
            {
                return Ok(Obstacle::Step(holder.clone()));
            }
            _ => return Ok(Obstacle::Never(format!("{holder} holds {object}."))),
        }
    }
    // An entry is dropped only if it is certain that this very object passes on.
    if let Some(other) =
        custody.doubtful.iter().find(|it| !it.creates() && it.verb != Verb::Forgets)
    {
        return Ok(Obstacle::Step(other.address.clone()));
    }
    let marked =
        marked_release(live).filter(|other| Some(other) != release.object.as_ref() && !is_let_go);
    Ok(match marked {
        Some(other) if !has_let_go(world, &release.provider, &other, object, live)? => {
            Obstacle::Never(format!("{other} holds {object}, and goes on holding it."))
        }
        _ => Obstacle::Consent(doomed),
    })
}

/// Whether the records of `release`, whose marks `live` bears, prove that it no longer holds that.
fn has_let_go(
    world: &World<'_>,
    provider: &ProviderRef,
    release: &ObjectId,
    object: &ObjectId,
    live: &Live,
) -> Result<bool, Unread> {
    let mut history = world.history(provider, release).if_allowed()?;
    // Flux keeps them beside its HelmRelease, or wherever it is told to. So their absence proves nothing.
    if let (Some(History::Absent), Some(namespace)) = (history, flux_namespace(live)) {
        history = world
            .history(provider, &release.in_namespace(Some(namespace)))
            .if_allowed()?
            .filter(|it| !matches!(it, History::Absent));
    }
    let is_same = |listed: &ObjectId| listed == object || listed.in_namespace(None) == *object;
    Ok(match history {
        Some(History::Absent) => true,
        Some(History::Latest(latest)) if latest.status == "deployed" => {
            latest.manifest.objects().is_some_and(|listed| !listed.keys().any(is_same))
        }
        Some(History::Latest(latest)) => latest.status == "uninstalled",
        Some(History::Unreadable(..) | History::Elsewhere) | None => false,
    })
}

/// What whoever gives consent should know.
fn caveats(
    release: &Step,
    free: &[&(ObjectId, Live)],
    leaving: &[(Step, &ObjectId)],
) -> Vec<String> {
    let mut notes = Vec::new();
    for (object, live) in free {
        let owner = owner(live).filter(|owner| owner != "Helm");
        notes.extend(owner.map(|owner| format!("{object} is managed by {owner}.")));
        notes.extend(vital_role(object).map(Into::into));
    }
    notes.extend(
        leaving.iter().map(|(at, it)| format!("{} holds {it}, and would destroy it.", at.address)),
    );
    let custom: Vec<_> =
        free.iter().map(|(it, _)| it).filter(|it| !is_built_in(&it.api_version)).collect();
    if !custom.is_empty() {
        notes.push(format!(
            "Helm leaves a custom resource as it finds it, so the chart's content would not reach {}.",
            listing(custom)
        ));
    }
    if !free.is_empty() && release.creates() && options(release).is_atomic {
        notes.push("With `atomic`, an install that fails deletes what was handed over.".into());
    }
    notes
}
