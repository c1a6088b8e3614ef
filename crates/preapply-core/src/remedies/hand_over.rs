//! Gives a release the live objects that are in its chart's way.

use super::Examined;
use super::release::diagnose;
use crate::facts::World;
use crate::facts::owner::{owner, vital_role};
use crate::facts::verdict::Verdicts;
use crate::model::{
    Action, Address, History, Live, ObjectId, Optional, Proposal, Provider, Repair, Rule, Unread,
    listing, shell_word,
};
use crate::providers::{Holding, Verb, is_built_in, may_list, release_of};

/// What stands between a release and one object.
enum Obstacle<'a> {
    /// Only consent. These addresses hold the object, and are about to destroy it.
    Consent(Vec<&'a Address>),
    /// This step may take the object out of the way.
    Step(&'a Address),
    /// No consent overrides this reason.
    Never(String),
}

/// For each release whose dry run met objects that are not its own.
pub(crate) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let mut examined = Vec::new();
    for judged in &verdicts.all {
        let strangers = judged.trial.chart.as_ref().map_or(&[][..], |chart| &chart.strangers);
        let mut releases = world.holdings(Provider::Helm);
        if !strangers.is_empty()
            && let Some(release) = releases.find(|it| *it.address == judged.write.address)
        {
            match propose(world, &release, strangers, verdicts.lifts.preparer(judged.write)) {
                Ok(proposals) => examined.extend(proposals.into_iter().map(|it| Ok(Some(it)))),
                Err(question) => examined.push(Err(question)),
            }
        }
    }
    examined
}

/// `preparer` is an earlier step that may mark or delete the objects itself.
fn propose(
    world: &World<'_>,
    release: &Holding<'_>,
    strangers: &[(ObjectId, Live)],
    preparer: Option<Address>,
) -> Result<Vec<Proposal>, Unread> {
    let (mut free, mut leaving, mut steps, mut nevers) = (vec![], vec![], vec![], vec![]);
    for stranger @ (object, live) in strangers {
        match obstacle(world, release, object, live)? {
            Obstacle::Consent(holders) => {
                leaving.extend(holders.into_iter().map(|holder| (holder, object)));
                free.push(stranger);
            }
            Obstacle::Step(step) => steps.push(step),
            Obstacle::Never(why) => nevers.push(why),
        }
    }
    let mut named = listing(strangers.iter().map(|(object, _)| object));
    let mut outcome = "Helm would fail with \"invalid ownership metadata\"";
    if release.step.after["take_ownership"] == true {
        // Helm takes them all, and only those that the apply also destroys are at risk.
        if leaving.is_empty() {
            return Ok(Vec::new());
        }
        free.retain(|(object, _)| leaving.iter().any(|(_, doomed)| *doomed == object));
        (nevers, named) = (Vec::new(), listing(free.iter().map(|(object, _)| object)));
        outcome = "Helm would take it";
    }
    let message = format!(
        "The chart of {} needs what is there already and not marked as its own, so {outcome}: {named}.",
        release.object,
    );
    let mut diagnosis = diagnose(world, Rule::AlreadyExists, release, message);
    for note in nevers.iter().cloned().chain(caveats(release, &free, &leaving)) {
        diagnosis = diagnosis.and(note);
    }
    let has_consent = world.policy.adopt.iter().any(|pattern| pattern.names(release.address));
    let consent = format!(
        "If the release should own all that, pass --adopt {} (exactly: no wildcard hands an object \
         to a release). The apply then overwrites it, and an uninstall deletes it.",
        shell_word(release.address)
    );
    let one_owner = "One object can have only one owner: leave it out of the chart, give it another \
                     name there, or have its holder let go of it.";
    let help = if nevers.is_empty() && !free.is_empty() { &consent } else { one_owner };
    steps.extend(&preparer);

    if !has_consent || !nevers.is_empty() || free.is_empty() {
        let is_certain = preparer.is_none() && !(nevers.is_empty() && free.is_empty());
        return Ok(vec![match steps.first().filter(|_| !is_certain) {
            None => diagnosis.blocked(help),
            Some(step) => diagnosis
                .and(format!("The change to {step} may clear the way, if it comes first."))
                .warning(format!("If it does not: {help}")),
        }]);
    }
    let mark = |(object, live): &&(ObjectId, Live)| Repair::HandOver {
        provider: release.provider.clone(),
        release: release.object.clone(),
        object: object.clone(),
        seen: live.clone().into(),
    };
    let objects = listing(free.iter().map(|(object, _)| object));
    let mut proposals = vec![diagnosis.repairable(
        &format!("hand over {objects}"),
        format!("Handed {objects} over to the release."),
        free.iter().map(mark).collect(),
    )];
    proposals.extend(leaving.into_iter().map(|(holder, object)| {
        let message = format!(
            "{object} moves into {}, but the apply would destroy it here.",
            release.address
        );
        let entries = world.claims.entries(object).iter().map(|entry| &entry.address);
        let stored = entries.filter(|address| world.config.destination(address) == *holder);
        let drops = stored.map(|address| Repair::Drop { address: address.clone() }).collect();
        world.diagnose(Rule::AlreadyExists, holder, Some(object), message).repairable(
            "drop this entry, so that the object lives",
            "Dropped this entry, so that the object lives.",
            drops,
        )
    }));
    Ok(proposals)
}

fn obstacle<'a>(
    world: &World<'a>,
    release: &Holding<'a>,
    object: &ObjectId,
    live: &Live,
) -> Result<Obstacle<'a>, Unread> {
    if live.is_terminating() {
        return Ok(Obstacle::Never(format!("{object} is being deleted.")));
    }
    let action = |address| world.plan.step(address).map_or(Action::Nothing, |step| step.action);
    if let Some(other) = release_of(live).filter(|other| *other != release.object) {
        let mut holders = world.claims.on(&other).iter().map(|claim| &claim.address);
        // An upgrade that drops the object deletes it, whatever its marks say by then.
        if let Some(step) =
            holders.find(|it| !matches!(action(it), Action::Nothing | Action::Forget))
        {
            return Ok(Obstacle::Step(step));
        }
        let has_let_go = match world.history(release.provider, &other).if_allowed()? {
            Some(History::Absent) => true,
            Some(History::Latest(latest)) => {
                latest.status == "uninstalled"
                    || (latest.status == "deployed" && !may_list(latest, object))
            }
            Some(History::Unreadable(..) | History::Elsewhere) | None => false,
        };
        if !has_let_go {
            return Ok(Obstacle::Never(format!("{other} holds {object}, and goes on holding it.")));
        }
    }
    let mut doomed = Vec::new();
    for claim in world.rivals(release, object)? {
        let holder = &claim.address;
        match (claim.verb, action(holder)) {
            (Verb::Patches, Action::Nothing) => {}
            // An entry is dropped only if it is certain that this very object passes on.
            (Verb::Deletes, Action::Delete) => match world.cluster(&claim.provider) {
                Ok(_) => doomed.push(holder),
                Err(Unread::Unknown) => return Ok(Obstacle::Step(holder)),
                Err(question) => return Err(question),
            },
            // An update may be what adds the marks.
            (Verb::Patches | Verb::Deletes, _) | (Verb::Holds, Action::Update) => {
                return Ok(Obstacle::Step(holder));
            }
            (Verb::Creates | Verb::Holds, _) => {
                return Ok(Obstacle::Never(format!("{holder} holds {object}.")));
            }
        }
    }
    Ok(Obstacle::Consent(doomed))
}

/// What whoever gives consent should know.
fn caveats(
    release: &Holding<'_>,
    free: &[&(ObjectId, Live)],
    leaving: &[(&Address, &ObjectId)],
) -> Vec<String> {
    let mut notes = Vec::new();
    for (object, live) in free {
        let owner = owner(live).filter(|owner| owner != "Helm");
        notes.extend(owner.map(|owner| format!("{object} is managed by {owner}.")));
        notes.extend(vital_role(object).map(Into::into));
    }
    notes.extend(leaving.iter().map(|(at, it)| format!("{at} holds {it}, and would destroy it.")));
    let custom: Vec<_> = free.iter().map(|(it, _)| it).filter(|it| !is_built_in(it)).collect();
    if !custom.is_empty() {
        notes.push(format!(
            "Helm leaves a custom resource as it finds it, so the chart's content would not reach {}.",
            listing(custom)
        ));
    }
    if !free.is_empty() && release.step.action.creates() && release.step.after["atomic"] == true {
        notes.push("With `atomic`, an install that fails deletes what was handed over.".into());
    }
    notes
}
