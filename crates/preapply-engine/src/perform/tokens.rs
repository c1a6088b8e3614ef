//! The two writes that are about an account's token.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use preapply_core::ObjectId;
use preapply_core::unstable::{ProviderRef, token_name, token_secret};
use preapply_kube::unstable::{CONCURRENCY, Creation};

use super::tasks::Tasks;
use crate::error::Stop;
use crate::ledger::{Ledger, Written};
use crate::ports::Clusters;

const MANAGER: &str = "preapply";

/// Returns the token's name, unless the account is gone or another Secret has that name.
pub(super) async fn create(
    clusters: &impl Clusters,
    ledger: &mut Ledger,
    provider: &ProviderRef,
    account: &ObjectId,
) -> Result<Option<String>, Stop> {
    let Some(live) = clusters.get(provider, account).await? else { return Ok(None) };
    let secret = account.sibling("Secret", &token_name(&live));
    let attempt = ledger.attempt(Written::Created(secret.clone()));
    let creation = clusters.create(provider, MANAGER, &secret, &token_secret(&live)).await;
    ledger.settle_by(attempt, &creation, |creation| matches!(creation, Creation::Created(_)));
    let is_token = match creation? {
        Creation::Created(_) => true,
        Creation::Taken => {
            clusters.get(provider, &secret).await?.is_some_and(|found| found.is_token_of(&live))
        }
    };
    Ok(is_token.then_some(secret.name))
}

/// Returns the accounts that had changed since they were read, and so were left alone.
pub(super) async fn mount<'a>(
    clusters: &impl Clusters,
    ledger: &mut Ledger,
    tasks: &Tasks<'a>,
) -> Result<BTreeSet<&'a ObjectId>, Stop> {
    let (mut attempts, mut patches) = (Vec::new(), Vec::new());
    for &(provider, account, version) in &tasks.mounts {
        attempts.push((account, ledger.attempt(Written::Patched(account.clone()))));
        patches.push(clusters.mount_token(provider, account, version));
    }
    let results: Vec<_> = stream::iter(patches).buffered(CONCURRENCY).collect().await;
    let (mut changed, mut first_error) = (BTreeSet::new(), Ok(()));
    for ((account, attempt), result) in attempts.into_iter().zip(results) {
        ledger.settle_by(attempt, &result, |is_patched| *is_patched);
        first_error = first_error
            .and(result.map(|is_patched| changed.extend((!is_patched).then_some(account))));
    }
    first_error.map(|()| changed)
}
