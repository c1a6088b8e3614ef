//! The second step: the rules, and the answers to what they ask of the clusters.

use std::collections::BTreeSet;

use preapply_core::unstable::{
    self as core, Policy, Proposal, ProviderRef, Query, Snapshot, Undecided, Versions, World,
};

use super::{Clusters, Observation};
use crate::error::Stop;

/// Runs the rules on what is `seen`.
pub(crate) async fn decide(
    clusters: &impl Clusters,
    snapshot: &mut Snapshot,
    seen: &Observation,
    versions: &Versions,
    policy: &Policy,
) -> Result<Vec<Proposal>, Stop> {
    // A connection that was not known may be by now.
    snapshot.retain(|_, cluster| cluster.is_ok());
    consult(clusters, snapshot, seen, versions, policy, core::decide).await
}

/// Runs `rules` with a snapshot that grows until they have all they need.
pub(super) async fn consult<T>(
    clusters: &impl Clusters,
    snapshot: &mut Snapshot,
    seen: &Observation,
    versions: &Versions,
    policy: &Policy,
    rules: impl Fn(&World<'_>) -> Result<T, Undecided>,
) -> Result<T, Stop> {
    let Observation { config, stored: state, plan, changes, claims, .. } = seen;
    loop {
        let world = World { plan, state, config, snapshot, changes, claims, versions, policy };
        let needs = match rules(&world) {
            Ok(found) => return Ok(found),
            Err(Undecided::Denied(denied)) => return Err(denied.into()),
            Err(Undecided::Needs(needs)) => needs,
        };
        for (provider, queries) in needs {
            answer(clusters, snapshot, seen, provider, queries).await?;
        }
    }
}

async fn answer(
    clusters: &impl Clusters,
    snapshot: &mut Snapshot,
    seen: &Observation,
    provider: ProviderRef,
    queries: BTreeSet<Query>,
) -> Result<(), Stop> {
    let Some(Ok(cluster)) = snapshot.get_mut(&provider) else {
        // Until now the rules could ask for nothing but the cluster itself.
        let cluster = clusters.identify(&provider, seen).await?;
        snapshot.insert(provider, cluster);
        return Ok(());
    };
    let mut objects = Vec::new();
    for query in queries {
        match query {
            Query::Object(object) => objects.push(object),
            Query::Tokens(namespace) => {
                let tokens = clusters.tokens(&provider, &namespace).await?;
                cluster.tokens.insert(namespace, tokens);
            }
            Query::Group(group) => {
                let kinds = clusters.kinds(&provider, &group).await?;
                cluster.groups.insert(group, kinds);
            }
            Query::Inventory(scope) => {
                let inventory = clusters.inventory(&provider, &scope).await?;
                cluster.inventories.insert(scope, inventory);
            }
            Query::Release(release) => {
                let history = clusters.history(&provider, &release).await?;
                cluster.releases.insert(release, history);
            }
            Query::Cluster => {}
        }
    }
    cluster.objects.extend(clusters.read(&provider, &objects).await?);
    Ok(())
}
