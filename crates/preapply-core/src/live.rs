//! A live object, cut down to what the rules use. No Secret's value is ever kept.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Deserializer, de::IgnoredAny};

use crate::ObjectId;
use crate::health::{Spec, Status};

/// The type of a Secret that holds an account's token.
pub const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";
/// The annotation that names a token's account.
pub const TOKEN_ACCOUNT_NAME: &str = "kubernetes.io/service-account.name";
/// The annotation that pins a token to one incarnation of its account.
pub const TOKEN_ACCOUNT_UID: &str = "kubernetes.io/service-account.uid";

/// An object as the API server sends it. Fields have Kubernetes' meanings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs)]
pub struct Live {
    pub metadata: Metadata,
    #[serde(deserialize_with = "if_it_fits")]
    pub automount_service_account_token: Option<bool>,
    #[serde(deserialize_with = "names")]
    pub secrets: Vec<String>,
    #[serde(deserialize_with = "names")]
    pub image_pull_secrets: Vec<String>,
    #[serde(rename = "type", deserialize_with = "if_it_fits")]
    pub secret_type: String,
    #[serde(deserialize_with = "if_it_fits")]
    pub data: BTreeMap<String, IgnoredAny>,
    #[serde(deserialize_with = "if_it_fits")]
    pub binary_data: BTreeMap<String, IgnoredAny>,
    #[serde(deserialize_with = "if_it_fits")]
    pub(super) spec: Spec,
    #[serde(deserialize_with = "if_it_fits")]
    pub(super) status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: Option<String>,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub generate_name: String,
    pub self_link: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub owner_references: Vec<Reference>,
    managed_fields: Vec<ManagedFields>,
    pub deletion_timestamp: Option<String>,
    pub finalizers: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_version: String,
    pub uid: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct ManagedFields {
    manager: String,
    #[serde(rename = "apiVersion")]
    api_version: String,

    /// Only the top level, such as `f:spec`.
    #[serde(rename = "fieldsV1")]
    fields: BTreeMap<String, IgnoredAny>,
}

impl Live {
    /// Whether the object is being deleted.
    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Empties the annotations that are too long to be a name, such as kubectl's copy of the object.
    pub fn clear_long_annotations(&mut self) {
        const LONGEST_NAME: usize = 512;
        let values = self.metadata.annotations.values_mut();
        values.filter(|value| value.len() > LONGEST_NAME).for_each(|value| *value = String::new());
    }

    /// What holds up the deletion of this namespace, in Kubernetes' words.
    pub fn deletion_obstacles(&self) -> Vec<String> {
        let conditions =
            self.status.conditions.iter().filter(|condition| condition.status == "True");
        let finalizers = self.metadata.finalizers.iter().map(|name| format!("finalizer {name}"));
        conditions.map(|condition| condition.message.clone()).chain(finalizers).collect()
    }

    /// Whether this Secret is a token of `account`. Age and position say nothing about that.
    pub fn is_token_of(&self, account: &Self) -> bool {
        let annotation = |key| self.metadata.annotations.get(key);
        self.secret_type == TOKEN_TYPE
            && annotation(TOKEN_ACCOUNT_NAME) == Some(&account.metadata.name)
            && annotation(TOKEN_ACCOUNT_UID) == Some(&account.metadata.uid)
            && !self.is_terminating()
    }

    /// Whether this token has been filled in, and still authenticates.
    pub fn is_usable_token(&self) -> bool {
        self.data.contains_key("token") && self.invalid_since().is_none()
    }

    /// Whether this is the same object as `earlier`, and nobody has claimed it since.
    pub fn is_owned_like(&self, earlier: &Self, owner: impl Fn(&Self) -> Option<ObjectId>) -> bool {
        self.metadata.uid == earlier.metadata.uid
            && owner(self) == owner(earlier)
            && !self.is_terminating()
    }

    /// Whether the field manager of this name has set any of its fields.
    pub fn was_written_by(&self, manager: &str) -> bool {
        self.metadata.managed_fields.iter().any(|fields| fields.manager == manager)
    }

    /// The field managers whose last write was at `api_version`.
    pub fn writers_at<'a>(&'a self, api_version: &'a str) -> impl Iterator<Item = &'a str> {
        self.metadata
            .managed_fields
            .iter()
            .filter(move |it| it.api_version == api_version)
            .map(|it| &*it.manager)
    }

    /// Whether another field manager than `own` has set something below the top-level `field`.
    pub fn has_other_manager_of(&self, field: &str, own: &str) -> bool {
        let key = format!("f:{field}");
        self.metadata
            .managed_fields
            .iter()
            .any(|it| it.manager != own && it.fields.contains_key(&key))
    }

    /// Whether this claim has a volume, or this volume a claim.
    pub fn is_bound(&self) -> bool {
        self.status.is_bound()
    }

    /// The volume that this claim is bound to, if it names one.
    pub fn volume(&self) -> Option<&str> {
        Some(&*self.spec.volume_name).filter(|name| !name.is_empty())
    }

    /// Whether the disk of this volume outlives it and its claim.
    pub fn is_retained(&self) -> bool {
        self.spec.persistent_volume_reclaim_policy == "Retain"
    }

    /// Whether this StatefulSet deletes its claims on `occasion`: `whenDeleted` or `whenScaled`.
    pub fn deletes_claims(&self, occasion: &str) -> bool {
        self.spec
            .persistent_volume_claim_retention_policy
            .get(occasion)
            .is_some_and(|it| it == "Delete")
    }

    /// The ordinals of this StatefulSet's pods.
    pub fn ordinals(&self) -> Range<u64> {
        let start = self.spec.ordinals.get("start").copied().unwrap_or_default();
        start..start.saturating_add(self.spec.replicas.unwrap_or(1).into())
    }

    /// The claims of those of them that have `ordinals`.
    pub fn claims_of(&self, ordinals: impl Iterator<Item = u64>) -> Vec<ObjectId> {
        let Metadata { name, namespace, .. } = &self.metadata;
        let of_pod = |ordinal| {
            let templates = self.spec.volume_claim_templates.iter();
            templates.filter_map(move |it| {
                Some(format!("{}-{name}-{ordinal}", it["metadata"]["name"].as_str()?))
            })
        };
        let claim = |name: String| {
            ObjectId::new("v1", "PersistentVolumeClaim", namespace.as_deref(), &name)
        };
        ordinals.flat_map(of_pod).map(claim).collect()
    }

    /// Whether it has got to where a provider waits for it. `None` for a kind that none waits for.
    pub fn is_healthy(&self, kind: &str) -> Option<bool> {
        self.status.is_healthy(kind, &self.spec, self.metadata.generation)
    }

    /// The date on which Kubernetes invalidated this token.
    pub fn invalid_since(&self) -> Option<&String> {
        self.metadata.labels.get("kubernetes.io/legacy-token-invalid-since")
    }
}

fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let references = if_it_fits::<_, Vec<Reference>>(deserializer)?;
    Ok(references.into_iter().map(|reference| reference.name).collect())
}

/// A custom resource may use the name of any field but `metadata` for something else.
fn if_it_fits<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Shape<T> {
        Expected(T),
        Other(IgnoredAny),
    }
    Ok(match Shape::deserialize(deserializer)? {
        Shape::Expected(value) => value,
        Shape::Other(_) => T::default(),
    })
}
