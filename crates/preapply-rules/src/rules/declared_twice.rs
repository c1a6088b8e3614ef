//! `declared-twice`: two addresses create one object, or one deletes what another will hold.

use preapply_core::unstable::{Action, OnExisting, Order, Step, Verb, listing, shell_word};
use preapply_core::{ObjectId, Rule};
use preapply_helm::unstable::ownership_marks;
use preapply_picture::unstable::{Optional, Unread, World, takes_ownership};

use super::Logic;
use crate::facts::succession;
use crate::remedies::advice::kubectl_name;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { check, minds_a_destroy: true, ..Logic::NONE };

fn check(world: &World<'_>) -> Vec<Examined> {
    let has_releases = world.objects.releases().next().is_some();
    let mut examined = Vec::new();
    for step in world.objects.all().filter(|step| step.writes()) {
        if step.creates() && world.has_namesake(step) {
            examined.push(created_twice(world, step));
        } else if step.verb == Verb::Deletes && (has_releases || world.has_namesake(step)) {
            examined.push(deleted_by_resource(world, step));
        }
        if step.is_release() {
            match world.contents(step).and_then(|contents| world.parts(&contents)) {
                Ok(parts) => examined.extend(parts.iter().map(|part| match part.verb {
                    Verb::Creates => created_twice(world, part),
                    Verb::Deletes => deleted_by_release(world, part),
                    _ => Ok(None),
                })),
                Err(question) => examined.push(Err(question)),
            }
        }
    }
    examined
}

/// Reports on the first of the makers, and on a release before any resource.
fn created_twice(world: &World<'_>, step: &Step) -> Examined {
    let Some(object) = &step.object else { return Ok(None) };
    let custody = world.custody(&step.provider, object)?;
    let is_maker = |it: &&Step| it.creates() && it.subject.on_existing != OnExisting::TakesOver;
    let mut makers: Vec<&Step> = custody
        .holders()
        .filter(is_maker)
        .filter(|it| step.release.is_some() || it.release.is_none())
        .collect();
    makers.sort_by_key(|it| (it.release.is_none(), &it.address));
    // Two addresses of one release are one finding, not one for each of its objects.
    makers.dedup_by(|a, b| a.release.is_some() && a.release == b.release);
    let [first, others @ ..] = &makers[..] else { return Ok(None) };
    if others.is_empty()
        || first.address != step.address
        || meets_a_live_one(world, &makers, object)?
    {
        return Ok(None);
    }
    let addresses = listing(makers.iter().map(|it| &it.address));
    let outcome = match makers.iter().all(|it| it.subject.on_existing == OnExisting::Overwrites) {
        true => "each would overwrite it, and either could delete it",
        false => "the apply would fail on the second",
    };
    let diagnosis = world.diagnose_step(
        Rule::DeclaredTwice,
        step,
        format!("{addresses} each create {object}, so {outcome}."),
    );
    let help = "One object can have only one address: declare it once and refer to that, or give each its own name.";
    if step.release.is_none() {
        return Ok(Some(diagnosis.blocked(help)));
    }
    // A chart may share an object on purpose, so only an order that must fail counts.
    for other in others {
        let (chart_fails, other_fails) =
            (fails_after(world, step, other)?, fails_after(world, other, step)?);
        match world.order(other, step) {
            Order::After if other_fails && other.release.is_none() => {
                return Ok(Some(diagnosis.blocked(help)));
            }
            Order::Unordered if chart_fails && other_fails => {
                return Ok(Some(diagnosis.blocked(help)));
            }
            // A template that comes later may look for the object, and leave it out.
            Order::Before if chart_fails => return Ok(Some(diagnosis.warning(help))),
            Order::After if other_fails => return Ok(Some(diagnosis.warning(help))),
            Order::Unordered if chart_fails || other_fails => {
                return Ok(Some(diagnosis.warning(help)));
            }
            Order::Before | Order::After | Order::Unordered => {}
        }
    }
    Ok(None)
}

/// Whether even the first of `makers` would fail, because the object is there already.
fn meets_a_live_one(
    world: &World<'_>,
    makers: &[&Step],
    object: &ObjectId,
) -> Result<bool, Unread> {
    let Some(step) = makers.iter().find(|it| it.subject.on_existing == OnExisting::Fails) else {
        return Ok(false);
    };
    let is_live = match object.is_release() {
        true => world.latest(step).map(|latest| latest.is_some()),
        false => {
            world.live(&step.provider, object).if_allowed().map(|live| live.flatten().is_some())
        }
    };
    match is_live {
        Err(Unread::Unknown) => Ok(false),
        is_live => is_live,
    }
}

/// Whether the create `step` fails once `earlier` has made the object.
fn fails_after(world: &World<'_>, step: &Step, earlier: &Step) -> Result<bool, Unread> {
    let Some(release) = &step.release else {
        return Ok(step.subject.on_existing == OnExisting::Fails);
    };
    let (marks, content) = (ownership_marks(release), world.content(earlier));
    let mut wanted = marks["annotations"].as_object().into_iter().flatten();
    let may_be_marked = wanted
        .all(|(key, value)| content["metadata"]["annotations"][key] == *value)
        || (earlier.release.is_none() && content.is_null());
    Ok(!may_be_marked && !takes_ownership(world, step)?)
}

fn deleted_by_resource(world: &World<'_>, step: &Step) -> Examined {
    let (Some(object), Some(entry)) = (&step.object, &step.entry) else { return Ok(None) };
    let is_recreated = world.objects.step(&step.address).is_some_and(Step::keeps_name);
    if !step.is_deposed() && (is_recreated || succession::new_address(world, entry)?.is_some()) {
        return Ok(None);
    }
    let custody = world.custody(&step.provider, object)?;
    let mut keepers = Vec::new();
    for other in custody
        .steps
        .iter()
        .filter(|it| it.address != step.address || (step.is_deposed() && !it.is_deposed()))
    {
        keepers.extend(needs(world, other)?.map(|need| (other, need)));
    }
    let is_doubt = |it: &&Step| it.holds_afterwards() && !it.creates();
    let has_doubt = custody.doubtful.iter().any(|it| is_doubt(&it));
    let has_unlisted = world.expand(world.objects.releases())?.iter().any(|it| !it.is_known());
    if keepers.is_empty() && !has_doubt && !has_unlisted {
        return Ok(None);
    }
    // An entry is dropped only on a cluster that is known.
    world.cluster(&step.provider)?;
    let live =
        if step.is_release() { None } else { world.live(&step.provider, object).if_allowed()? };
    if matches!(live, Some(None)) {
        return Ok(None);
    }
    let diagnose = |rest: String| {
        world.diagnose_step(
            Rule::DeclaredTwice,
            step,
            format!("The plan would destroy {object} here, {rest}."),
        )
    };
    let by_hand =
        format!("If it is to stay, run `terraform state rm {}`.", shell_word(&step.address));
    let marked = live.flatten().map(|live| world.marked_holder(live)).transpose()?.flatten();
    Ok(match (keepers.first(), marked.filter(|it| it.holds_afterwards())) {
        (Some((keeper, need)), _) if step.is_deposed() => Some(
            diagnose(format!("as a deposed object, though {} {need}", keeper.address)).blocked(
                format!(
                    "{by_hand} That drops the current entry too, which --adopt then brings back."
                ),
            ),
        ),
        (Some((keeper, need)), _) => {
            Some(diagnose(format!("though {} {need}", keeper.address)).drop_entry(entry))
        }
        (None, Some(release)) => {
            let skip = shell_word(format!("{}={}", Rule::DeclaredTwice, step.address));
            let why = format!(
                "though it bears the marks of {}, whose objects are not known",
                release.address
            );
            Some(diagnose(why).blocked(format!("{by_hand} If it is to go, pass --skip {skip}.")))
        }
        (None, None) => custody.doubtful.iter().find(is_doubt).map(|other| {
            diagnose(format!(
                "and {} holds one of that name on a cluster that is not known",
                other.address
            ))
            .warning(by_hand)
        }),
    })
}

/// How `step` needs the live object after the apply, if it does. A resource that creates it is a
/// rename, and a chart that finds it unmarked needs consent.
fn needs(world: &World<'_>, step: &Step) -> Result<Option<&'static str>, Unread> {
    let is_declared = step.is_planned
        || (world.plan.is_targeted && world.config.resource(&step.address).is_some());
    let is_new = step.change.action.creates() && !step.keeps_name();
    Ok(match (step.verb, world.objects.step(&step.address).zip(step.object.as_ref())) {
        (Verb::Holds | Verb::Updates, _) if is_declared => Some("goes on holding it"),
        (Verb::Imports, _) => Some("imports it"),
        (Verb::Creates, Some((release, object)))
            if step.release.is_some() && !world.contents(release)?.is_foreign(object) =>
        {
            Some("is marked as its owner")
        }
        // Labels that were left behind are no reason to keep what was to go.
        (Verb::Patches, _) if is_new || step.subject.patches_data => Some("writes to it"),
        _ => None,
    })
}

/// No edit of the state keeps Helm from deleting what its manifest lists.
fn deleted_by_release(world: &World<'_>, part: &Step) -> Examined {
    let (Some(object), Some(release)) = (&part.object, &part.release) else { return Ok(None) };
    let is_other = |it: &&Step| it.address != part.address && it.release != part.release;
    let custody = world.custody(&part.provider, object)?;
    let Some(keeper) = custody.holders().find(is_other) else { return Ok(None) };
    let is_uninstall = part.change.action != Action::Update;
    let release_stays = is_uninstall
        && world.custody(&part.provider, release)?.holders().any(|it| it.address != part.address);
    if release_stays || matches!(world.live(&part.provider, object).if_allowed()?, Some(None)) {
        return Ok(None);
    }
    let (cause, help) = if is_uninstall {
        let help = format!(
            "To keep it, first apply the release with `helm.sh/resource-policy: keep` on that \
             object in its chart. Or run `terraform state rm {}`, which leaves the whole release \
             installed.",
            shell_word(&part.address)
        );
        (format!("Uninstalling {release}"), help)
    } else {
        let help = format!(
            "To keep it, tell Helm to leave it, and run again:\n\
             kubectl annotate {} helm.sh/resource-policy=keep",
            kubectl_name(object)
        );
        (format!("The chart no longer has it, so upgrading {release}"), help)
    };
    let message = format!("{} is to hold {object}. {cause} would delete it.", keeper.address);
    Ok(Some(world.diagnose_step(Rule::DeclaredTwice, part, message).blocked(help)))
}
