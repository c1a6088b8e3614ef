//! One input of the audit: a namespace's past, and the apply that is to be foretold.

use preapply_tests::text;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

/// Stands for the situation's namespace, anywhere in an object.
pub(super) const NAMESPACE: &str = "@NS@";
/// Stands for the planted secret, as a value of a Secret.
pub(super) const SECRET: &str = "@SECRET@";

/// Its parts happen in this order. An object that is written by hand is created, or else patched.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Situation {
    pub(super) namespace: String,
    pub(super) about: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) by_hand_first: Vec<Value>,
    /// The configuration of each earlier apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) earlier: Vec<Vec<Resource>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) by_hand_then: Vec<Value>,
    /// What is checked, and then applied.
    pub(super) planned: Vec<Resource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) by_hand_during_apply: Vec<Value>,
    /// Whether the pods are deleted afterwards, to see if they come back.
    #[serde(skip_serializing_if = "is_false")]
    pub(super) evicts: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resource {
    pub(super) name: String,
    pub(super) provider: Provider,
    pub(super) wait: Wait,
    /// One, unless it is a chart.
    pub(super) objects: Vec<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) depends_on: Vec<String>,
    /// Whether the plan is given `-replace` for it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) is_replaced: bool,
    /// Whether its namespace is the `id` of the resource that makes it, and so unknown in the plan.
    #[serde(default, skip_serializing_if = "is_false")]
    pub(super) is_placed_by_id: bool,
    /// Further arguments of its block.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(super) arguments: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Provider {
    Chart,
    Typed,
    Manifest,
    Kubectl,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Wait {
    No,
    /// For an earlier apply that is meant to fail.
    Briefly,
    Yes,
    /// A manifest's wait for the condition `Available`.
    Available,
}

impl Situation {
    /// The configuration of the earlier apply with this number. One with fewer applies keeps its last.
    pub(super) fn stage(&self, number: usize) -> &[Resource] {
        self.earlier.get(number).or(self.earlier.last()).map_or(&[], Vec::as_slice)
    }

    /// Every object that a configuration has, or had.
    pub(super) fn declared(&self) -> impl Iterator<Item = &Value> {
        self.earlier.iter().flatten().chain(&self.planned).flat_map(|it| &it.objects)
    }

    /// What no report may show.
    pub(super) fn secret(&self) -> String {
        let digest = Sha256::digest(&self.namespace);
        digest.iter().take(12).map(|byte| char::from(b'a' + byte % 26)).collect()
    }

    /// How the name of each of its resources starts.
    pub(super) fn prefix(&self) -> String {
        format!("{}_", self.namespace)
    }

    pub(super) fn has_address(&self, address: &str) -> bool {
        address.split_once('.').is_some_and(|(_, name)| name.starts_with(&self.prefix()))
    }

    /// The kind and the name that a declared `object` has in the cluster.
    pub(super) fn identify(&self, object: &Value) -> (String, String) {
        let name = text(&object["metadata"]["name"]).replace(NAMESPACE, &self.namespace);
        (text(&object["kind"]).into(), name)
    }
}

impl Resource {
    pub(super) fn new(name: &str, provider: Provider, wait: Wait, objects: Vec<Value>) -> Self {
        Self {
            name: name.into(),
            provider,
            wait,
            objects,
            depends_on: Vec::new(),
            is_replaced: false,
            is_placed_by_id: false,
            arguments: Map::new(),
        }
    }
}

pub(super) fn is_hook(object: &Value) -> bool {
    object["metadata"]["annotations"]["helm.sh/hook"].is_string()
}

pub(super) fn is_namespaced(kind: &str) -> bool {
    !["CustomResourceDefinition", "Namespace", "Node", "PersistentVolume"].contains(&kind)
}

fn is_false(flag: &bool) -> bool {
    !flag
}
