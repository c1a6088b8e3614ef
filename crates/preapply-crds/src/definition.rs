//! The parts of a CRD.

use preapply_core::unstable::{items, text};
use serde_json::Value;

/// A CustomResourceDefinition of `apiextensions.k8s.io/v1`. What it lacks reads as empty.
#[derive(Clone, Copy)]
pub struct Definition<'a>(pub &'a Value);

impl<'a> Definition<'a> {
    /// The API group of its kind.
    pub fn group(self) -> &'a str {
        text(&self.0["spec"]["group"]).unwrap_or_default()
    }

    /// The kind.
    pub fn kind(self) -> &'a str {
        text(&self.0["spec"]["names"]["kind"]).unwrap_or_default()
    }

    /// That kind in API paths.
    pub fn plural(self) -> &'a str {
        text(&self.0["spec"]["names"]["plural"]).unwrap_or_default()
    }

    /// Whether its objects have namespaces.
    pub fn is_namespaced(self) -> bool {
        self.0["spec"]["scope"] == "Namespaced"
    }

    /// The versions that it serves.
    pub fn served(self) -> impl Iterator<Item = &'a str> {
        self.versions().filter(|it| it["served"] == true).filter_map(|it| text(&it["name"]))
    }

    /// The version in which objects are stored.
    pub fn stored(self) -> Option<&'a str> {
        text(&self.versions().find(|it| it["storage"] == true)?["name"])
    }

    /// The OpenAPI schema of `version`, served or not.
    pub fn schema(self, version: &str) -> Option<&'a Value> {
        Some(&self.version(version)?["schema"]["openAPIV3Schema"])
    }

    /// Whether a write of the object itself leaves its status alone.
    pub(crate) fn has_status(self, version: &str) -> bool {
        self.version(version).is_some_and(|it| it["subresources"]["status"].is_object())
    }

    fn version(self, name: &str) -> Option<&'a Value> {
        self.versions().find(|it| it["name"] == name)
    }

    fn versions(self) -> impl Iterator<Item = &'a Value> {
        items(&self.0["spec"]["versions"])
    }
}
