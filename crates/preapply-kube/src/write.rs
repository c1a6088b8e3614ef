//! The writes for namespaces, accounts and tokens. Those for Helm are in `releases`; there are no
//! others, and none deletes.

use preapply_core::ObjectId;
use preapply_core::unstable::{Live, plural};
use serde_json::{Value, json};

use crate::Error;
use crate::api::{Api, Collection};

/// What came of a create.
#[derive(Debug)]
pub enum Creation {
    /// The object is ours.
    Created(Box<Live>),
    /// Someone else has just made an object of that name.
    Taken,
}

impl Api {
    /// Creates a namespace, an account or a Secret, as the field manager `manager`.
    pub async fn create_as(
        &self,
        manager: &str,
        object: &ObjectId,
        body: &Value,
    ) -> Result<Creation, Error> {
        let (collection, mut retried) = (core_collection(object), false);
        match self.send_noting_retries(&collection.create(manager, body), &mut retried).await {
            Err(Error::Rejected { code: 409, .. }) if retried => {
                // The attempt whose answer was lost may be what made it.
                let found: Value = self.send(&collection.get(&object.name)).await?;
                let mut managers =
                    found["metadata"]["managedFields"].as_array().into_iter().flatten();
                let is_ours = managers.any(|fields| fields["manager"] == manager);
                let live = serde_json::from_value(found).ok().filter(|_| is_ours);
                Ok(live.map_or(Creation::Taken, Creation::Created))
            }
            Err(Error::Rejected { code: 409, .. }) => Ok(Creation::Taken),
            created => created.map(Creation::Created),
        }
    }

    /// Sets `automountServiceAccountToken` to true. Returns false, and changes nothing, if the
    /// account is no longer at `resource_version`: someone may have set it to false meanwhile.
    pub async fn mount_token(
        &self,
        account: &ObjectId,
        resource_version: &str,
    ) -> Result<bool, Error> {
        let patch = json!({
            "metadata": {"resourceVersion": resource_version},
            "automountServiceAccountToken": true,
        });
        match self.send::<Live>(&core_collection(account).patch(&account.name, &patch)).await {
            Err(Error::Rejected { code: 404 | 409, .. }) => Ok(false),
            patched => patched.map(|_| true),
        }
    }
}

fn core_collection(object: &ObjectId) -> Collection {
    Collection::core(plural(object).unwrap_or_default(), object.namespace.as_deref())
}
