//! Lists the objects of one built-in kind with their spec and status, less what is large and of no use.

use kube::core::params::ListParams;
use preapply_core::unstable::{BuiltIn, Denied, FieldPath, LAST_APPLIED, Selection};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::api::{Api, Collection};
use crate::error::Error;
use crate::read::Readable;

/// All that is kept of a node, of which there may be thousands.
const OF_A_NODE: [[&str; 2]; 4] =
    [["metadata", "name"], ["metadata", "labels"], ["spec", "taints"], ["status", "allocatable"]];

/// An object that is cut down as it is read, so that no page is ever in memory whole.
#[derive(Clone)]
struct Excerpt(Value);

impl Api {
    /// What `selection` holds. Any failure but an expired login counts as a refusal.
    pub async fn select(&self, selection: &Selection) -> Result<Result<Vec<Value>, Denied>, Error> {
        let Some(kind) = BuiltIn::named(selection.kind) else { return Ok(Ok(Vec::new())) };
        let collection = Collection {
            api_version: kind.api_version.into(),
            plural: kind.plural.into(),
            namespace: selection.namespace.clone(),
        };
        // Only its cache lets the server select by label without decoding all of the namespace.
        let params = match &selection.labels {
            Some(labels) => ListParams::default().labels(labels).match_any(),
            None => ListParams::default(),
        };
        // The items of a list do not say what they are.
        let typed = |Excerpt(mut object)| {
            *FieldPath::of(&["apiVersion"]).entry(&mut object) = kind.api_version.into();
            *FieldPath::of(&["kind"]).entry(&mut object) = kind.kind.into();
            object
        };
        match self.briefly().list(&collection, &params, usize::MAX).await {
            Ok(listing) => Ok(Ok(listing.items.into_iter().map(typed).collect())),
            Err(expired @ Error::Unauthorized { .. }) => Err(expired),
            Err(Error::Forbidden(_)) => {
                Ok(Err(Denied(format!("this identity may not list {}", kind.plural))))
            }
            Err(_) => Ok(Err(Denied(format!("the server did not list {}", kind.plural)))),
        }
    }
}

impl<'de> Deserialize<'de> for Excerpt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut object = Value::deserialize(deserializer)?;
        if object["status"]["nodeInfo"].is_object() {
            let mut node = Value::Null;
            for path in OF_A_NODE.map(|keys| FieldPath::of(&keys)) {
                *path.entry(&mut node) = path.entry(&mut object).take();
            }
            return Ok(Self(node));
        }
        FieldPath::of(&["metadata", "managedFields"]).remove(&mut object);
        FieldPath::of(&["metadata", "annotations", LAST_APPLIED]).remove(&mut object);
        Ok(Self(object))
    }
}

impl Readable for Excerpt {
    const IS_WHOLE: bool = true;

    fn path(&self) -> (Option<&str>, &str) {
        self.0.path()
    }
}
