//! What may bring a cluster, or access to it, during the apply.

use std::collections::BTreeSet;

use preapply_core::Address;
use preapply_core::unstable::{Config, Graph, Plan, ProviderRef};
use preapply_providers::unstable::{may_do_anything, provider_of, writes_files};

/// The blocks that the apply changes, and that the connection of `provider` waits for: those that
/// its block is computed from, and those before its resources that may create the cluster or grant access.
pub fn cluster_makers<'a>(
    provider: &ProviderRef,
    plan: &Plan,
    config: &'a Config,
    graph: &'a Graph,
) -> BTreeSet<&'a Address> {
    let block = provider.block();
    let sources = config.provider_sources.get(&block).into_iter().flatten();
    let mut makers: BTreeSet<_> =
        sources.flat_map(|it| std::iter::once(it).chain(graph.upstream(it))).collect();
    makers.retain(|it| !it.is_data() && plan.is_pending(it));
    if makers.is_empty() {
        let uses_it =
            |it: &Address| config.resource(it).is_some_and(|it| it.provider.block() == block);
        let may_grant = |it: &Address| {
            provider_of(it.resource_type()).is_some()
                || may_do_anything(it, config)
                || writes_files(it, config)
        };
        let earlier =
            config.resources.keys().filter(|it| uses_it(it)).flat_map(|it| graph.upstream(it));
        makers
            .extend(earlier.filter(|it| {
                !it.is_data() && plan.is_pending(it) && !uses_it(it) && may_grant(it)
            }));
    }
    makers
}
