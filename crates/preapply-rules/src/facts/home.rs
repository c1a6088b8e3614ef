//! Where a resource's namespace will come from.

use preapply_core::ObjectId;
use preapply_core::unstable::{Action, Step};
use preapply_picture::unstable::{Optional, Unread, World};

/// Where a resource's namespace will come from.
pub(crate) enum Home {
    /// It is there.
    Live,
    /// This plan creates it; or, while its name is unknown, one of these.
    Planned(Vec<Step>),
    /// Nothing that preapply can see creates it.
    Missing,
}

pub(crate) fn of(world: &World<'_>, step: &Step) -> Result<Home, Unread> {
    let candidates: Vec<Step> = match step.namespace() {
        Some(name) => {
            let id = ObjectId::namespace(name);
            let makers: Vec<_> = world
                .custody(&step.provider, &id)?
                .holders()
                .filter(|it| it.creates())
                .cloned()
                .collect();
            if makers.is_empty() {
                let absent = matches!(world.live(&step.provider, &id).if_allowed()?, Some(None));
                return Ok(if absent { Home::Missing } else { Home::Live });
            }
            makers
        }
        None => referenced_namespaces(world, step).into_iter().cloned().collect(),
    };
    if candidates.is_empty() {
        return Ok(Home::Missing);
    }
    let mut planned = Vec::new();
    for namespace in candidates {
        let Some(id) = &namespace.object else { return Ok(Home::Missing) };
        if namespace.change.action != Action::Create
            || world.live(&namespace.provider, id)?.is_none()
        {
            planned.push(namespace);
        }
    }
    Ok(if planned.is_empty() { Home::Live } else { Home::Planned(planned) })
}

/// The new namespaces that a resource may take its unknown namespace from.
pub(crate) fn referenced_namespaces<'a>(world: &World<'a>, step: &Step) -> Vec<&'a Step> {
    let references =
        world.config.resource(&step.address).into_iter().flat_map(|block| &block.references);
    let mut found: Vec<&Step> = references
        .flat_map(|block| world.objects.instances(block))
        .filter(|other| {
            other.is_kind("Namespace")
                && other.creates()
                && (other.provider == step.provider || other.provider.name != step.provider.name)
        })
        .collect();
    // Instances that share a module instance or a key belong together. If this picks the
    // wrong one, the next plan still has the namespace unknown and picks among the rest.
    let here = &step.address;
    let closeness = |other: &Step| {
        let shared = other.address.keys().filter(|key| here.keys().any(|own| own == *key));
        (other.address.module() == here.module(), shared.count(), other.address.key() == here.key())
    };
    let closest = found.iter().map(|other| closeness(other)).max();
    found.retain(|other| Some(closeness(other)) == closest);
    found
}
