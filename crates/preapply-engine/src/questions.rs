//! Puts the rules' questions to one cluster, all at once: each costs a round trip or more.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream, try_join};
use preapply_core::Address;
use preapply_core::unstable::{Policy, ProviderRef, Rendered, Step, Trial, Unknown, Variant};
use preapply_helm::unstable::History;
use preapply_kube::unstable::CONCURRENCY;
use preapply_picture::unstable::{Cluster, Query, StandIn, what_both_show};
use preapply_providers::unstable::made_up_steps;

use crate::error::Stop;
use crate::observation::Observation;
use crate::ports::Clusters;

const TURNED_OFF: &str = "the dry run is turned off";

/// The `queries` for the cluster behind `provider`.
pub(crate) struct Questions<'a, C> {
    pub(crate) clusters: &'a C,
    pub(crate) policy: &'a Policy,
    pub(crate) seen: &'a Observation,
    pub(crate) provider: &'a ProviderRef,
    pub(crate) queries: &'a BTreeSet<Query>,
}

/// What the queries of one `Query` variant ask about.
macro_rules! asked {
    ($questions:expr, $variant:ident) => {
        Vec::from_iter($questions.queries.iter().filter_map(|query| match query {
            Query::$variant(it) => Some(it.clone()),
            _ => None,
        }))
    };
}

impl<'a, C: Clusters> Questions<'a, C> {
    /// Enters the answers in `cluster`, but for the dry runs of writes, which it returns.
    pub(crate) async fn answer(
        self,
        cluster: &mut Result<Cluster, Unknown>,
    ) -> Result<Vec<(&'a Step, Trial)>, Stop> {
        let writes =
            Vec::from_iter(asked!(self, Trial).iter().filter_map(|it| self.seen.objects.step(it)));
        let none = |reason| vec![Trial::not(reason); writes.len()];
        let trials = match cluster {
            Err(Unknown::UntilApply) => none("its cluster will not be known until the apply"),
            Err(_) => none("its cluster is not known"),
            Ok(cluster) => {
                let wanted = self.renderings(cluster);
                let (trials, renderings, pods, ()) = try_join!(
                    self.try_out(&writes),
                    self.render(wanted),
                    self.try_pods(),
                    self.read(cluster)
                )?;
                cluster.renderings.extend(renderings);
                cluster.pods.extend(pods);
                trials
            }
        };
        Ok(writes.into_iter().zip(trials).collect())
    }

    async fn try_out(&self, writes: &[&Step]) -> Result<Vec<Trial>, Stop> {
        if writes.is_empty() || self.policy.no_dry_run {
            return Ok(vec![Trial::not(TURNED_OFF); writes.len()]);
        }
        try_out(self.clusters, self.provider, self.seen, writes).await
    }

    /// The renderings that are asked for, each with the revision that is installed, if that is known.
    fn renderings(&self, cluster: &Cluster) -> Vec<(&'a Address, &'a Variant, Option<History>)> {
        let wanted = self.queries.iter().filter_map(|query| {
            let Query::Rendering(address, variant) = query else { return None };
            let step = self.seen.objects.step(address);
            let release = step.and_then(|it| it.replaces.as_ref().or(it.object.as_ref()));
            let history = release.and_then(|it| cluster.releases.get(it)?.as_ref().ok());
            Some((address, variant, history.cloned()))
        });
        wanted.collect()
    }

    async fn render(
        &self,
        asked: Vec<(&Address, &Variant, Option<History>)>,
    ) -> Result<Vec<((Address, Variant), Rendered)>, Stop> {
        let key = |address: &Address, variant: &Variant| (address.clone(), variant.clone());
        let mut all = Vec::from_iter(asked.iter().map(|it| (key(it.0, it.1), Err(String::new()))));
        let wanted = Vec::from_iter(asked.iter().filter_map(|(address, variant, history)| {
            let step = self.seen.objects.step(address).filter(|it| it.object.is_some())?;
            let installed =
                if let Some(History::Latest(it)) = history { Some(&**it) } else { None };
            Some((step, *variant, installed))
        }));
        if !wanted.is_empty() && !self.policy.no_dry_run {
            let rendered = self.clusters.render(self.provider, self.seen, &wanted).await?;
            all.extend(wanted.iter().map(|it| key(&it.0.address, it.1)).zip(rendered));
        }
        Ok(all)
    }

    async fn try_pods(&self) -> Result<Vec<(StandIn, Trial)>, Stop> {
        let asked = asked!(self, Pod);
        let pods = Vec::from_iter(asked.iter().map(|it| (it.namespace.clone(), it.json.clone())));
        let trials = match self.policy.no_dry_run || pods.is_empty() {
            true => vec![Trial::not(TURNED_OFF); pods.len()],
            false => self.clusters.try_pods(self.provider, &pods).await?,
        };
        Ok(asked.into_iter().zip(trials).collect())
    }

    async fn read(&self, cluster: &mut Cluster) -> Result<(), Stop> {
        let Self { clusters, provider, .. } = *self;
        let (objects, wholes, scopes) =
            (asked!(self, Object), asked!(self, Content), asked!(self, Inventory));
        let (namespaces, groups) = (asked!(self, Tokens), asked!(self, Group));
        let (releases, selections) = (asked!(self, Release), asked!(self, Selection));
        let (objects, wholes, inventories, tokens, groups, releases, selections) = try_join!(
            unless_none(&objects, clusters.read(provider, &objects)),
            unless_none(&wholes, clusters.read_whole(provider, &wholes)),
            unless_none(&scopes, clusters.inventories(provider, &scopes)),
            each(&namespaces, |it| clusters.tokens(provider, it)),
            each(&groups, |it| clusters.kinds(provider, it)),
            each(&releases, |it| clusters.history(provider, it)),
            each(&selections, |it| clusters.select(provider, it)),
        )?;
        cluster.objects.extend(objects);
        cluster.contents.extend(wholes);
        cluster.inventories.extend(scopes.into_iter().zip(inventories));
        cluster.tokens.extend(tokens);
        cluster.groups.extend(groups);
        cluster.releases.extend(releases);
        cluster.selections.extend(selections);
        let charts =
            asked!(self, Chart).into_iter().map(|it| (it.clone(), clusters.local_chart(&it)));
        cluster.charts.extend(charts);
        Ok(())
    }
}

/// The dry run of each of `writes`. One with made-up values is tried twice.
pub(crate) async fn try_out(
    clusters: &impl Clusters,
    provider: &ProviderRef,
    seen: &Observation,
    writes: &[&Step],
) -> Result<Vec<Trial>, Stop> {
    let made_up = Vec::from_iter(writes.iter().map(|it| made_up_steps(it, &seen.config)));
    let sent =
        Vec::from_iter(writes.iter().zip(&made_up).flat_map(|(step, made_up)| match made_up {
            Some(both) => both.iter().collect(),
            None => vec![*step],
        }));
    let mut trials = clusters.try_out(provider, seen, &sent).await?.into_iter();
    let joined = made_up.iter().filter_map(|made_up| match made_up {
        Some(_) => Some(what_both_show(trials.next()?, trials.next()?)),
        None => trials.next(),
    });
    Ok(joined.collect())
}

async fn unless_none<K, T: Default>(
    asked: &[K],
    answers: impl Future<Output = Result<T, Stop>>,
) -> Result<T, Stop> {
    if asked.is_empty() { Ok(T::default()) } else { answers.await }
}

async fn each<'k, K: Clone, T, F: Future<Output = Result<T, Stop>>>(
    asked: &'k [K],
    answer: impl Fn(&'k K) -> F,
) -> Result<Vec<(K, T)>, Stop> {
    let answers = Vec::from_iter(asked.iter().map(answer));
    let answers: Vec<T> = stream::iter(answers).buffered(CONCURRENCY).try_collect().await?;
    Ok(asked.iter().cloned().zip(answers).collect())
}
