//! Waits on the cluster. All of one kind share the run's timeout.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use preapply_core::unstable::Proposal;

use super::tasks::{Tasks, Wanted};
use crate::error::Stop;
use crate::ports::{Accounts, Clusters};
use crate::run::Run;

pub(super) async fn for_accounts<T, C: Clusters>(
    run: &Run<'_, T, C>,
    wanted: Vec<Wanted<'_>>,
) -> Result<(), Stop> {
    let mut groups = BTreeMap::<_, BTreeSet<String>>::new();
    for (provider, account, with_token) in wanted {
        groups
            .entry((provider, &account.name, with_token))
            .or_default()
            .extend(account.namespace.clone());
    }
    let (began, mut late) = (Instant::now(), Vec::new());
    for ((provider, name, with_token), namespaces) in groups {
        let accounts = Accounts { name: name.clone(), namespaces, with_token };
        let left = run.timeout.saturating_sub(began.elapsed());
        late.extend(run.clusters.await_accounts(provider, &accounts, left).await?);
    }
    if late.is_empty() { Ok(()) } else { Err(Stop::Blocked(late)) }
}

/// Blocks each proposal whose namespace does not go.
pub(super) async fn for_deletions<T, C: Clusters>(
    run: &Run<'_, T, C>,
    proposals: &mut [Proposal],
) -> Result<(), Stop> {
    let began = Instant::now();
    for proposal in proposals.iter_mut() {
        let Some(&(provider, namespace)) = Tasks::of([&*proposal]).deletions.first() else {
            continue;
        };
        tracing::info!("waiting for namespace {} to be gone", run.secrets.hide(namespace));
        let left = run.timeout.saturating_sub(began.elapsed());
        let Some(live) = run.clusters.await_deletion(provider, namespace, left).await? else {
            continue;
        };
        let obstacles: String =
            live.deletion_obstacles().iter().map(|obstacle| format!("\n- {obstacle}")).collect();
        proposal.block(
            &format!(
                "It is still there after {}.{obstacles}",
                humantime::format_duration(run.timeout)
            ),
            "Get the controller behind each finalizer or API working again, or raise \
             --timeout. preapply never strips finalizers.",
        );
    }
    if proposals.iter().any(Proposal::is_blocked) { Err(Stop::Blocked(Vec::new())) } else { Ok(()) }
}
