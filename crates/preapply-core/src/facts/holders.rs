//! Who else, of any provider, creates, holds or deletes a live object.

use super::World;
use crate::model::{Address, Live, ObjectId, Provider, ProviderRef, Unread};
use crate::providers::{Claim, Verb, release_of};

/// The weightiest claim on `live` beside the create at `address`. A release's counts too.
pub(crate) fn rival<'a>(
    world: &World<'a>,
    address: &Address,
    provider: &ProviderRef,
    object: &ObjectId,
    live: &Live,
) -> Result<Option<&'a Claim>, Unread> {
    let through_release = release_of(live).map_or(&[][..], |release| world.claims.on(&release));
    let mut claims: Vec<&Claim> = world.claims.on(object).iter().chain(through_release).collect();
    claims.retain(|claim| match claim.verb {
        Verb::Patches => false,
        Verb::Creates | Verb::Holds => claim.address != *address,
        Verb::Deletes => true,
    });
    claims.sort_by_key(|claim| (claim.verb != Verb::Deletes, claim.verb != Verb::Holds));
    for claim in claims {
        let is_same = match (&claim.uid, claim.provider.provider) {
            (Some(uid), _) => *uid == live.metadata.uid,
            (None, Provider::Kubernetes) => {
                match world.same_object(provider, &claim.provider, object) {
                    // A cluster that this apply creates is not one that answers now.
                    Err(Unread::Unknown) if claim.verb == Verb::Creates => false,
                    is_same => is_same?,
                }
            }
            (None, Provider::Helm | Provider::Kubectl) => {
                match world.same_object(provider, &claim.provider, object) {
                    // Where its connection cannot be worked out, a claim counts on every cluster.
                    Err(Unread::Unknown) => true,
                    is_same => is_same?,
                }
            }
        };
        if is_same {
            return Ok(Some(claim));
        }
    }
    Ok(None)
}
