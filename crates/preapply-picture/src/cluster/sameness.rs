//! Whether two provider blocks lead to one cluster. Two URLs may, so uids decide.

use preapply_core::ObjectId;
use preapply_core::unstable::ProviderRef;

use crate::snapshot::{Optional, Unread};
use crate::world::World;

impl World<'_> {
    /// Whether two provider blocks reach the same `object`, present or not. Where nothing that may
    /// be read tells their clusters apart, they are taken for one: that can only keep preapply
    /// from writing.
    pub fn same_object(
        &self,
        a: &ProviderRef,
        b: &ProviderRef,
        object: &ObjectId,
    ) -> Result<bool, Unread> {
        if a == b || self.cluster(a)?.server == self.cluster(b)?.server {
            return Ok(true);
        }
        let witnesses = [
            Some(object.clone()),
            object.home(),
            Some(ObjectId::namespace("kube-system")),
            object.home().map(|home| ObjectId::account(&home.name, "default")),
        ];
        for witness in witnesses.iter().flatten() {
            match self.live(a, witness).if_allowed()?.zip(self.live(b, witness).if_allowed()?) {
                Some((Some(a), Some(b))) => return Ok(a.metadata.uid == b.metadata.uid),
                Some((None, None)) | None => {}
                Some(_) => return Ok(false),
            }
        }
        Ok(true)
    }
}
