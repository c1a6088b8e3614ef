//! `drifted`: the cluster differs from the configuration, and the plan is silent.

use preapply_core::unstable::{
    LAST_APPLIED, StateEdit, Step, Variant, Verb, Writer, differences, has_arrived, is_empty,
    listing, shell_word, written_by_others,
};
use preapply_core::{ObjectId, Rule};
use preapply_helm::unstable::{Revision, as_stored};
use preapply_picture::unstable::{
    Unread, World, all_at_once, departures, is_patched_three_way, options,
};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use super::Logic;
use crate::remedies::{Diagnose, Examined, newer_provider};

pub(super) const LOGIC: Logic = Logic::new(check);

/// How many objects or fields a sentence names.
const NAMED: usize = 6;
const EDIT_STAYS: &str = "An upgrade leaves such an edit of a custom resource. Take it back by hand, \
                          or put it into the chart's values.";
const VALUES_STAY: &str = "An upgrade that is given no values keeps those. To drop them, set \
                           `reset_values = true`. To keep them, put them into the configuration.";

/// One way in which the two differ.
struct Drift {
    what: String,
    /// What ends it, if sending the configuration again does not.
    other_remedy: Option<&'static str>,
}

fn check(world: &World<'_>) -> Vec<Examined> {
    let is_left_alone = |step: &&Step| step.verb == Verb::Holds && world.plan.failure.is_none();
    world.objects.planned().filter(is_left_alone).map(|step| examine(world, step)).collect()
}

fn examine(world: &World<'_>, step: &Step) -> Examined {
    let drifts = if step.is_release() {
        of_release(world, step)?
    } else {
        Vec::from_iter(unsent(world, step)?)
    };
    let Some(object) = step.object.as_ref().filter(|_| !drifts.is_empty()) else { return Ok(None) };
    let message = format!("{object} is not as configured, though the plan shows no change.");
    let diagnosis = drifts
        .iter()
        .fold(world.diagnose_step(Rule::Drifted, step, message), |it, drift| it.and(&drift.what));
    let Some(provider) = provider_for(&step.provider).resends() else { return Ok(None) };
    let resend = provider.resend(step, world.config).and_then(|fields| {
        newer_provider::obstacle_to_edit(world, step, &fields).map_or(Ok(fields), Err)
    });
    let reconcile = format!("--reconcile {}", shell_word(&step.address));
    Ok(Some(match (resend, &step.entry) {
        _ if drifts.iter().all(|it| it.other_remedy.is_some()) => {
            diagnosis.warning(drifts[0].other_remedy.unwrap_or_default())
        }
        (Ok(fields), Some(entry))
            if world.policy.reconcile.iter().any(|it| it.matches(&step.address)) =>
        {
            diagnosis.repairable(
                "have the apply send it again",
                "Edited its entry, so that the apply sends it again.",
                [StateEdit::Amend { address: entry.address.clone(), fields }],
            )
        }
        (Ok(_), _) => diagnosis.warning(format!(
            "To have the apply send it again, pass {reconcile}. To keep what is there, put it into \
             the configuration."
        )),
        (Err(first), _) => diagnosis.warning(first),
    }))
}

fn of_release(world: &World<'_>, release: &Step) -> Result<Vec<Drift>, Unread> {
    let Some(latest) = world.latest(release)?.filter(|it| it.status == "deployed") else {
        return Ok(Vec::new());
    };
    let found = all_at_once([edits(world, release, latest), other_source(world, release, latest)])?;
    Ok(found.into_iter().flatten().collect())
}

/// The objects that were deleted, or edited by a person.
fn edits(world: &World<'_>, release: &Step, latest: &Revision) -> Result<Vec<Drift>, Unread> {
    // A finished Job or pod may be cleared away, and a Lease lapses.
    let lasts =
        |(object, _): &(&ObjectId, &Value)| !["Job", "Lease", "Pod"].contains(&&*object.kind);
    let listed: Vec<_> = latest.manifest.contents().into_iter().flatten().filter(lasts).collect();
    let live = all_at_once(
        listed.iter().map(|(object, _)| world.live_content(&release.provider, object)),
    )?;
    let (mut gone, mut drifts) = (Vec::new(), Vec::new());
    for ((object, wanted), live) in listed.into_iter().zip(live) {
        match live {
            Some(Value::Null) => gone.push(object),
            Some(live) => {
                let mut fields = departures(wanted, live, |writer| writer == Writer::Person);
                // What is missing has no manager to tell who took it, so a controller gets the benefit.
                let has_controller =
                    written_by_others(live).iter().any(|it| it.writer == Writer::Controller);
                fields.retain(|path| {
                    !(is_empty(path.get(wanted)) && path.get(wanted).is_string()
                        || has_controller && path.get(live).is_null())
                });
                drifts.extend((!fields.is_empty()).then(|| {
                    Drift {
                        what: format!("{object} was edited by hand, at {}.", some_of(&fields)),
                        other_remedy: (!is_patched_three_way(object)
                            && !options(release).forces_update)
                            .then_some(EDIT_STAYS),
                    }
                }));
            }
            None => {}
        }
    }
    drifts.sort_by_key(|drift| drift.other_remedy.is_some());
    drifts.truncate(NAMED);
    let verb = if gone.len() == 1 { "is" } else { "are" };
    drifts.extend(
        (!gone.is_empty()).then(|| Drift {
            what: format!("{} {verb} gone.", some_of(&gone)),
            other_remedy: None,
        }),
    );
    Ok(drifts)
}

/// Other values or other files than the revision was made from. A rendering confirms the suspicion.
fn other_source(
    world: &World<'_>,
    release: &Step,
    latest: &Revision,
) -> Result<Vec<Drift>, Unread> {
    let configured = provider_for(&release.provider)
        .releases()
        .and_then(|it| it.merged_values(release, world.config));
    let values = configured.zip(latest.values.parse());
    let has_other_values =
        values.as_ref().is_some_and(|(configured, live)| !differences(configured, live).is_empty());
    let local = options(release)
        .local_chart
        .map(|folder| world.local_chart(&release.provider, &folder))
        .transpose()?;
    let mut edited = local.flatten().map(|files| latest.edited_in(files)).unwrap_or_default();
    if !has_other_values && edited.is_empty() {
        return Ok(Vec::new());
    }
    let keeps_others =
        has_other_values && options(release).keeps_old_values && !options(release).reuses_values;
    let variant = if keeps_others { Variant::With("{}".into()) } else { Variant::Configured };
    let Some((today, deployed)) = world.rendering(release, variant)?.zip(latest.rendering()) else {
        return Ok(Vec::new());
    };
    let keys = |a: &str, b: &str| {
        Some(differences(&serde_json::from_str(a).ok()?, &serde_json::from_str(b).ok()?))
    };
    let keys =
        keys(&today.values, &deployed.values).filter(|keys| has_other_values && !keys.is_empty());
    edited.retain(|name| today.files.get(name) != deployed.files.get(name));
    let what = match keys {
        _ if today.differences(&deployed).is_empty() => return Ok(Vec::new()),
        Some(keys) if keeps_others => format!(
            "The configuration gives no values, and revision {} has some for {}.",
            latest.number,
            some_of(&keys)
        ),
        Some(keys) => format!(
            "It was upgraded or rolled back outside Terraform: revision {} has other values for {}.",
            latest.number,
            some_of(&keys)
        ),
        None if edited.is_empty() => return Ok(Vec::new()),
        None => format!(
            "Its chart has changed since it was installed, in {}, and has kept its version.",
            some_of(&edited)
        ),
    };
    Ok(vec![Drift { what, other_remedy: keeps_others.then_some(VALUES_STAY) }])
}

/// An update that failed, and is in state all the same.
fn unsent(world: &World<'_>, step: &Step) -> Result<Option<Drift>, Unread> {
    let believed = provider_for(&step.provider).resends().and_then(|it| it.believed_sent(step));
    let Some((believed, object)) = believed.zip(step.object.as_ref()) else { return Ok(None) };
    let Some(live) = world.live_content(&step.provider, object)? else { return Ok(None) };
    let sent = live["metadata"]["annotations"][LAST_APPLIED]
        .as_str()
        .and_then(|it| serde_json::from_str(it).ok());
    let Some(sent) = sent.map(as_stored) else { return Ok(None) };
    let mut fields = differences(&sent, &believed);
    fields.retain(|path| {
        !path.is_under(&["metadata", "namespace"])
            && !has_arrived(path, &believed, live)
            && !has_arrived(path, &believed, &sent)
    });
    Ok((!fields.is_empty()).then(|| Drift {
        what: format!(
            "Its last update is in state, but {} never reached the cluster.",
            some_of(&fields)
        ),
        other_remedy: None,
    }))
}

fn some_of(all: &[impl ToString]) -> String {
    let more = (all.len() > NAMED).then(|| format!("{} more", all.len() - NAMED));
    listing(all.iter().take(NAMED).map(ToString::to_string).chain(more))
}
