//! Runs trials a few at a time, and says how many are left where they take long.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures::StreamExt;
use preapply_core::unstable::{Step, short_listing};

const QUIET_FOR: Duration = Duration::from_secs(2);
const NAMED: usize = 2;

/// The result of `attempt` at each position of `steps`, in their order.
pub(super) async fn each<T, E, F: Future<Output = Result<T, E>>>(
    steps: &[&Step],
    at_once: usize,
    attempt: impl Fn(usize) -> F,
) -> Result<Vec<T>, E> {
    let attempt = &attempt;
    let numbered = (0..steps.len()).map(|at| async move { (at, attempt(at).await) });
    let mut finished = futures::stream::iter(numbered).buffer_unordered(at_once);
    let (mut results, mut left) = (Vec::new(), BTreeSet::from_iter(0..steps.len()));
    let mut shown = Instant::now();
    while let Some((at, result)) = finished.next().await {
        results.push((at, result?));
        left.remove(&at);
        if shown.elapsed() > QUIET_FOR && !left.is_empty() {
            // A step with made-up values is there twice.
            let addresses = BTreeSet::from_iter(left.iter().map(|at| &steps[*at].address));
            tracing::info!("still waiting for {}", short_listing(addresses, NAMED));
            shown = Instant::now();
        }
    }
    results.sort_by_key(|(at, _)| *at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
