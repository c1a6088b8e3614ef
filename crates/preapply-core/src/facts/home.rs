//! Where a resource's namespace will come from.

use super::World;
use crate::model::{Action, ObjectId, Optional, Unread};
use crate::providers::{Change, Role};

/// Where a resource's namespace will come from.
pub(crate) enum Home<'a> {
    /// It is there.
    Live,
    /// This plan creates it; or, while its name is unknown, one of these.
    Planned(Vec<&'a Change>),
    /// Nothing that preapply can see creates it.
    Missing,
}

pub(crate) fn of<'a>(world: &World<'a>, change: &Change) -> Result<Home<'a>, Unread> {
    let candidates: Vec<&Change> = match change.metadata()["namespace"].as_str() {
        Some(name) => {
            let id = ObjectId::namespace(name);
            let planned = world.planned(&change.provider, &id)?;
            if !planned.iter().any(|namespace| namespace.creates()) {
                let absent = matches!(world.live(&change.provider, &id).if_allowed()?, Some(None));
                return Ok(if absent { Home::Missing } else { Home::Live });
            }
            planned
        }
        None => referenced_namespaces(world, change),
    };
    if candidates.is_empty() {
        return Ok(Home::Missing);
    }
    let mut planned = Vec::new();
    for namespace in candidates {
        let Some(id) = &namespace.object else { return Ok(Home::Missing) };
        if namespace.step.action != Action::Create || world.live(&namespace.provider, id)?.is_none()
        {
            planned.push(namespace);
        }
    }
    Ok(if planned.is_empty() { Home::Live } else { Home::Planned(planned) })
}

/// The new namespaces that a resource may take its unknown namespace from.
pub(crate) fn referenced_namespaces<'a>(world: &World<'a>, change: &Change) -> Vec<&'a Change> {
    let references =
        world.config.resource(&change.address).into_iter().flat_map(|block| &block.references);
    let mut found: Vec<&Change> = references
        .flat_map(|block| world.changes.instances(block))
        .filter(|other| {
            other.role() == Role::Namespace && other.creates() && other.provider == change.provider
        })
        .collect();
    // Instances that share a module instance or a key belong together. If this picks the
    // wrong one, the next plan still has the namespace unknown and picks among the rest.
    let here = &change.address;
    let closeness = |other: &Change| {
        let shared = other.address.keys().filter(|key| here.keys().any(|own| own == *key));
        (other.address.module() == here.module(), shared.count(), other.address.key() == here.key())
    };
    let closest = found.iter().map(|other| closeness(other)).max();
    found.retain(|other| Some(closeness(other)) == closest);
    found
}
