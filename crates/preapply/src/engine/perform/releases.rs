//! The two writes that are about a Helm release. Each is a compare-and-swap.

use preapply_core::unstable::Repair;

use super::Round;
use crate::engine::{Clusters, Ledger, Written};
use crate::error::Stop;

/// Carries out the open proposals whose repairs are `wanted`, and enters each as it is done.
pub(super) async fn write(
    clusters: &impl Clusters,
    ledger: &mut Ledger,
    wanted: fn(&Repair) -> bool,
) -> Result<Round, Stop> {
    while let Some(at) = ledger.open.iter().position(|it| it.repairs.iter().any(wanted)) {
        for repair in &ledger.open[at].repairs.clone() {
            if !send(clusters, ledger, repair).await? {
                return Ok(Round::Overtaken);
            }
        }
        let done = ledger.open.remove(at);
        ledger.repaired.push(done);
    }
    Ok(Round::Done)
}

/// False if the object had changed since it was read, and so was left alone.
async fn send(
    clusters: &impl Clusters,
    ledger: &mut Ledger,
    repair: &Repair,
) -> Result<bool, Stop> {
    let (attempt, result) = match repair {
        Repair::Unstick { provider, record } => {
            let attempt = ledger.attempt(Written::Unstuck(record.metadata.name.clone()));
            (attempt, clusters.unstick(provider, record).await)
        }
        Repair::HandOver { provider, release, object, seen } => {
            let attempt = ledger.attempt(Written::Patched(object.clone()));
            (attempt, clusters.hand_over(provider, object, seen, release).await)
        }
        _ => return Ok(true),
    };
    ledger.settle_by(attempt, &result, |is_written| *is_written);
    result
}
