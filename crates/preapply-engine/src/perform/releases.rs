//! The two writes that are about a Helm release. Each is a compare-and-swap.

use preapply_core::unstable::{ClusterWrite, Proposal, ProviderRef};

use super::tasks::Round;
use crate::error::Stop;
use crate::ledger::{Ledger, Written};
use crate::ports::Clusters;

/// Carries out the proposals whose writes are `wanted`, and enters each as it is done.
pub(super) async fn write(
    clusters: &impl Clusters,
    ledger: &mut Ledger,
    queue: &mut Vec<Proposal>,
    wanted: fn(&ClusterWrite) -> bool,
) -> Result<Round, Stop> {
    while let Some(at) =
        queue.iter().position(|it| it.cluster_writes().any(|(_, write)| wanted(write)))
    {
        for (provider, write) in queue[at].cluster_writes() {
            if !send(clusters, ledger, provider, write).await? {
                return Ok(Round::Overtaken);
            }
        }
        ledger.add_repaired([queue.remove(at)]);
    }
    Ok(Round::Done)
}

/// False if the object had changed since it was read, and so was left alone.
async fn send(
    clusters: &impl Clusters,
    ledger: &mut Ledger,
    provider: &ProviderRef,
    write: &ClusterWrite,
) -> Result<bool, Stop> {
    let (attempt, result) = match write {
        ClusterWrite::Unstick { record } => {
            let attempt = ledger.attempt(Written::Unstuck(record.metadata.name.clone()));
            (attempt, clusters.unstick(provider, record).await)
        }
        ClusterWrite::HandOver { release, object, seen } => {
            let attempt = ledger.attempt(Written::Patched(object.clone()));
            (attempt, clusters.hand_over(provider, object, seen, release).await)
        }
        _ => return Ok(true),
    };
    ledger.settle_by(attempt, &result, |is_written| *is_written);
    result
}
