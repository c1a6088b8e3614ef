//! The last step before the bar: asks the servers about the plan as it will be after the repairs.

use std::collections::{BTreeMap, HashMap};

use preapply_core::unstable::{
    Coverage, Proposal, Repair, Snapshot, Style, Trial, Unknown, Write, foretell,
};
use preapply_core::{Rule, Status};

use super::decide::consult;
use super::draft::Imported;
use super::rehearse::{Worklist, find_work};
use super::{Clusters, Ledger, Observation, Run, Terraform, stage};
use crate::error::Stop;

/// All that is to be done about the `real` plan, and all that would fail even then. How much of
/// that is known goes into the ledger.
pub(crate) async fn examine<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    real: &Observation,
) -> Result<Worklist, Stop> {
    ledger.rest.cover(Coverage::default());
    let mut work = find_work(run, real).await?;
    let seen = work.expected.as_ref().unwrap_or(real);
    let is_astray = work.proposals.iter().any(|it| it.finding.rule == Rule::WrongCluster);
    if seen.plan.failure.is_none() && !is_astray {
        let writes = writes(run, &work, seen);
        let (found, coverage) = dry_run(run, real, seen, writes).await?;
        // `adopt` is no step of an apply, and minds only what rules out its one adoption.
        let is_whole = run.policy.only.is_none();
        let found: Vec<_> = found.into_iter().filter(|it| is_whole || it.is_blocked()).collect();
        // Only a dry run shows which objects move into a chart. Their entries go with this push.
        let edits = found.iter().filter(|it| it.edits_only_state()).flat_map(|it| &it.repairs);
        let sources = &run.terraform.installation().sources;
        work.draft.apply(&Vec::from_iter(edits), &Imported::new(), &real.config, sources)?;
        work.proposals.extend(found);
        ledger.rest.cover(if is_whole { coverage } else { Coverage::default() });
    }
    for Proposal { finding, .. } in &mut work.proposals {
        let is_denied = run.policy.strict || run.policy.deny.contains(&finding.rule);
        if finding.status == Status::Warning && is_denied {
            finding.status = Status::Blocked;
        }
    }
    stage::vet(run, real, &mut work).await?;
    Ok(work)
}

/// Edits that needed no rehearsal are not in the plan yet. They turn creates into updates.
fn writes<T, C>(run: &Run<'_, T, C>, work: &Worklist, seen: &Observation) -> Vec<Write> {
    let repairs = work.proposals.iter().flat_map(|proposal| &proposal.repairs);
    let kept: HashMap<_, _> = repairs
        .filter(|_| work.expected.is_none())
        .filter_map(|repair| match repair {
            Repair::Adopt(entry) => Some((&entry.address, &entry.attributes)),
            Repair::Amend { address, fields } if fields.iter().any(|(at, _)| at == &["status"]) => {
                Some((address, &seen.plan.step(address)?.before))
            }
            _ => None,
        })
        .collect();
    let writes = Write::all(&seen.plan, &seen.stored, &seen.config).into_iter();
    writes
        .filter(|write| run.policy.only.as_ref().is_none_or(|only| *only == write.address))
        .filter_map(|write| match kept.get(&write.address) {
            Some(attributes) => write.into_update_of(attributes),
            None => Some(write),
        })
        .collect()
}

async fn dry_run<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    real: &Observation,
    seen: &Observation,
    writes: Vec<Write>,
) -> Result<(Vec<Proposal>, Coverage), Stop> {
    let (mut tried, mut by_provider) = (Vec::new(), BTreeMap::<_, Vec<Write>>::new());
    for write in writes {
        match write.style {
            Style::Unsupported => tried.push((write, Trial::not("no dry run covers its type"))),
            _ => by_provider.entry(write.provider.clone()).or_default().push(write),
        }
    }
    let mut snapshot = Snapshot::new();
    for (provider, writes) in by_provider {
        // A cluster that does not answer is an error, with or without a dry run.
        let cluster = run.clusters.identify(&provider, real).await?;
        let not = |reason| vec![Trial::not(reason); writes.len()];
        let trials = match &cluster {
            Err(Unknown::UntilApply) => not("its cluster will not be known until the apply"),
            Err(Unknown::Unauthorized) => {
                not("the server rejected its provider's credentials (401)")
            }
            Err(Unknown::Unreachable) => not("its provider's cluster cannot be reached from here"),
            Err(Unknown::ForEach | Unknown::Unread) => not("its cluster is not known"),
            Ok(_) if run.policy.no_dry_run => not("the dry run is turned off"),
            Ok(_) => run.clusters.try_out(&provider, seen, &writes).await?,
        };
        tried.extend(writes.into_iter().zip(trials));
        snapshot.insert(provider, cluster);
    }
    tried.sort_by(|(a, _), (b, _)| a.address.cmp(&b.address));
    let versions = &run.terraform.installation().versions;
    consult(run.clusters, &mut snapshot, seen, versions, run.policy, |world| {
        foretell(world, &tried)
    })
    .await
}
