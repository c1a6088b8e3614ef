//! The third step: tries the proposed edits on a copy of the state. An edit can make more names
//! known, so it decides and rehearses again until nothing new turns up. Nothing is written.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use preapply_core::unstable::{Origin, Proposal, StateEdit, Step};
use preapply_core::{Address, Rule, Status};
use preapply_judge::unstable::{Evidence, Objection, judge};
use preapply_picture::unstable::World;
use preapply_rules::unstable::{
    add_rehearsed_effects, declined_resends, explained, unapproved_work,
};

use crate::draft::{Draft, Imported};
use crate::error::{Error, Stop};
use crate::inquiry::Inquiry;
use crate::observation::{Observation, Source};
use crate::ports::{Clusters, RehearsalScope, Terraform};
use crate::run::{MAX_ROUNDS, Run, unsettled};
use crate::worklist::Worklist;
use crate::{pending_moves, unrehearsed, verify};

/// Terraform's time for a targeted plan grows with the number of targets times that of resources.
const MAX_TARGETS: usize = 100;

/// What is to be done about the `real` state and plan.
pub(crate) async fn find_work<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    real: &Observation,
) -> Result<Worklist, Stop> {
    let mut work = match (explore(run, inquiry, real).await, &real.plan.failure) {
        // The plan's own failure is the likelier cause of both.
        (Err(Stop::Failed(error @ (Error::Cluster(_) | Error::Input(_)))), Some(failure)) => {
            tracing::warn!(
                "cannot look into why the plan failed: {}",
                run.secrets.hide(&error.to_string())
            );
            return Err(Error::plan(run.terraform.installation().command, failure).into());
        }
        (work, _) => work?,
    };
    if let Some(place) = real.config.unread.first() {
        let why =
            format!("preapply cannot read {place}, and what is declared there may bear on this.");
        let repairs =
            work.proposals.iter_mut().filter(|it| it.finding.status == Status::Repairable);
        for proposal in repairs {
            proposal.block(&why, "Write that part of the file in a plainer way, and run again.");
        }
    }
    Ok(work)
}

async fn explore<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    real: &Observation,
) -> Result<Worklist, Stop> {
    let installation = run.terraform.installation();
    let (mut work, mut drafted) = (Worklist::new(real), HashSet::new());
    // Warnings, in place of edits that a rehearsal has shown to go too far.
    let mut declined = HashMap::new();
    for _ in 0..MAX_ROUNDS {
        let seen = work.expected.as_ref().unwrap_or(real);
        run.secrets.learn(seen);
        // Only a release's objects need it: any other unknown name is of an object that is to come.
        let filled = inquiry.unknowns.fill(run, seen, Step::is_release).await?;
        // An adoption that lacks only consent is drafted too: the user must know what it would do.
        let proposals = inquiry.decide(filled.as_ref().unwrap_or(seen)).await?.into_iter();
        let (mut edits, rest): (Vec<_>, Vec<_>) = proposals
            .map(|it| declined.get(&key(&it)).cloned().unwrap_or(it))
            .partition(Proposal::edits_only_state);
        // One that comes up again did not help, and the judge will say why.
        edits.retain(|edit| drafted.insert(key(edit)));
        if edits.is_empty() {
            return conclude(run, real, work, rest).await;
        }

        let repairs: Vec<&StateEdit> = edits.iter().flat_map(Proposal::edits).collect();
        let imported = import(run.clusters, &repairs).await?;
        work.draft.apply(&repairs, &imported, &real.config, &installation.sources)?;
        let can_skip = work.expected.is_none()
            && (run.approved.is_none() || real.source == Source::SavedAndSelfContained)
            && unrehearsed::suffices(&repairs, real);
        let was_working = seen.plan.failure.is_none();
        work.proposals.extend(edits);
        if can_skip {
            return conclude(run, real, work, rest).await;
        }
        let expected = work.expected.insert(rehearse(run.terraform, real, &mut work.draft).await?);
        if was_working && expected.plan.failure.is_some() {
            return conclude(run, real, work, rest).await;
        }
        let decline =
            |world: &World<'_>| declined_resends(world, &real.plan, run.approved, &work.proposals);
        let warnings = inquiry.consult(expected, decline).await?.proposals;
        if !warnings.is_empty() {
            declined.extend(warnings.into_iter().map(|it| (key(&it), it)));
            (work, drafted) = (Worklist::new(real), HashSet::new());
        }
    }
    Err(unsettled().into())
}

/// What tells one finding from another, from round to round.
fn key(proposal: &Proposal) -> (Rule, Option<Address>) {
    (proposal.finding.rule, proposal.finding.address.clone())
}

/// Plans what the draft's edits can affect, and takes the rest from the real plan.
async fn rehearse(
    terraform: &impl Terraform,
    real: &Observation,
    draft: &mut Draft,
) -> Result<Observation, Stop> {
    tracing::info!("planning with the repair, on a copy of the state");
    let affected = real.config.with_dependents(draft.touched().map(Address::block));
    let is_affected = |address: &Address| affected.contains(&address.block());
    let planned =
        real.plan.changes().map(|(address, _)| address).filter(|address| is_affected(address));
    let targets: BTreeSet<Address> =
        planned.chain(draft.touched()).map(|address| address.with_key(None)).collect();
    let can_narrow = real.plan.failure.is_none()
        && real.source == Source::Planned
        && !real.plan.is_targeted
        && real.config.moved.is_empty()
        && targets.len() <= MAX_TARGETS
        && !real.plan.changes().all(|(address, _)| is_affected(address));
    let only = if can_narrow { Vec::from_iter(targets) } else { Vec::new() };

    let scope = RehearsalScope { stage: &real.stage, seeds: &draft.seeds(), only: &only };
    let rehearsal = terraform.rehearse(draft.state(), scope).await?;
    draft.refresh_seeds(&rehearsal)?;
    let plan =
        rehearsal.plan.completed_from(&real.plan, |address| can_narrow && !is_affected(address));
    let versions = &terraform.installation().versions;
    Ok(Observation::new(real.config.clone(), draft.state().clone(), plan, versions)?)
}

/// Has the judge rule on the drafted edits, and adds the `rest`, which are not state edits.
async fn conclude<T: Terraform, C>(
    run: &Run<'_, T, C>,
    real: &Observation,
    mut work: Worklist,
    mut rest: Vec<Proposal>,
) -> Result<Worklist, Stop> {
    let Observation { plan: after, objects, .. } = work.expected.as_ref().unwrap_or(real);
    let assumed =
        work.expected.is_none().then(|| unrehearsed::assume(real, &work.proposals)).flatten();
    work.draft.mark_idle_adoptions(assumed.as_ref().map_or(after, |it| &it.plan))?;
    // Edits that were not rehearsed are judged after their push.
    let edits = if work.expected.is_some() { work.draft.edited() } else { Vec::new() };
    let mut ruling = judge(Evidence {
        before: &real.plan,
        after,
        edits: &edits,
        approved: run.approved,
        config: &real.config,
        policy: run.policy,
    });
    if !real.stage.is_empty() && !edits.is_empty() && ruling.objections.is_empty() {
        ruling.objections = objections_beyond_the_stage(run, real, &work.draft).await?;
    }
    if work.expected.is_some() {
        work.proposals
            .iter_mut()
            .for_each(|proposal| add_rehearsed_effects(proposal, objects, &real.config));
    }
    match &after.failure {
        Some(failure) if ruling.objections.is_empty() => {
            rest = explained(after, rest);
            if rest.is_empty() {
                return Err(Error::plan(run.terraform.installation().command, failure).into());
            }
        }
        // An edit that was drafted without consent may be the cause.
        Some(_) if work.proposals.iter().any(Proposal::is_blocked) => {}
        _ => verify::block_objected(
            &ruling,
            after,
            run.secrets,
            &mut work.proposals,
            "The state is left as it was.",
        ),
    }
    pending_moves::block_creates(&mut rest, work.draft.state(), &real.config);
    work.proposals.extend(rest);
    let unapproved =
        run.approved.map(|approved| unapproved_work(&approved.plan, &work.proposals, run.policy));
    work.proposals
        .extend(ruling.excess.into_iter().map(Into::into).chain(unapproved.into_iter().flatten()));
    Ok(work)
}

/// The edits of a first stage stay in the state that the rest is planned from.
async fn objections_beyond_the_stage<T: Terraform, C>(
    run: &Run<'_, T, C>,
    real: &Observation,
    draft: &Draft,
) -> Result<Vec<Objection>, Stop> {
    tracing::info!("planning the rest with the first stage's repair");
    let before = &run.terraform.rehearse(draft.base(), RehearsalScope::default()).await?.plan;
    let after = &run.terraform.rehearse(draft.state(), RehearsalScope::default()).await?.plan;
    let (edits, config) = (&draft.edited(), &real.config);
    Ok(judge(Evidence { before, after, edits, approved: None, config, policy: run.policy })
        .objections)
}

async fn import(clusters: &impl Clusters, edits: &[&StateEdit]) -> Result<Imported, Stop> {
    let mut by_provider = BTreeMap::<_, Vec<_>>::new();
    for entry in edits.iter().copied().filter_map(StateEdit::live_entry) {
        if let Origin::Import(id) = &entry.origin {
            by_provider.entry(&entry.provider).or_default().push((entry, id.as_str()));
        }
    }
    let mut imported = Imported::new();
    for (provider, wanted) in by_provider {
        tracing::info!("importing manifests through provider {provider}");
        let addresses = wanted.iter().map(|(entry, _)| entry.address.clone());
        imported.extend(addresses.zip(clusters.import(provider, &wanted).await?));
    }
    Ok(imported)
}
