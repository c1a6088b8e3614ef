//! The objects that a revision lists.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use preapply_core::ObjectId;
use preapply_core::unstable::Subject;
use serde::Deserialize;
use serde_json::Value;

use crate::document::{as_stored, documents, identify, without_lists};
use crate::marks::{FLUX_NAMESPACE, POLICY};

/// A tree of values can take a hundred times the memory of its text. Real charts stay far below this.
pub(crate) const LARGEST_PARSED: usize = 16 << 20;

/// A rendered chart, without its hooks and its `crds/`. It is parsed when it is first asked about,
/// and has no `Debug` because it holds Secrets.
#[derive(Clone, Default)]
pub struct Manifest {
    text: String,
    namespace: String,
    objects: OnceLock<Option<BTreeMap<ObjectId, Listed>>>,
    contents: OnceLock<Option<BTreeMap<ObjectId, Value>>>,
}

/// What a manifest says of one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Whether an uninstall leaves it.
    pub is_kept: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Metadata>,
    items: Option<Vec<Document>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    annotations: Option<BTreeMap<String, Option<String>>>,
}

impl Manifest {
    /// The YAML `text` of a release in `namespace`.
    pub fn new(text: String, namespace: String) -> Self {
        Self { text, namespace, objects: OnceLock::new(), contents: OnceLock::new() }
    }

    /// Its objects; `None` if a document cannot be read. One of an unlisted kind that names no
    /// namespace is given the release's, though its kind may have none.
    pub fn objects(&self) -> Option<&BTreeMap<ObjectId, Listed>> {
        self.objects.get_or_init(|| self.parse()).as_ref()
    }

    /// The same objects, whole. `None` too if they would take too much memory.
    pub fn contents(&self) -> Option<&BTreeMap<ObjectId, Value>> {
        self.contents.get_or_init(|| self.parse_whole()).as_ref()
    }

    pub(crate) fn parse_whole(&self) -> Option<BTreeMap<ObjectId, Value>> {
        let documents = documents(Some(&self.text).filter(|it| it.len() <= LARGEST_PARSED)?)?;
        let named = |it: Value| Some((identify(&it, &self.namespace)?, as_stored(it)));
        let objects = without_lists(documents).into_iter().rev().filter_map(named).collect();
        Some(objects)
    }

    pub(crate) fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Whether Flux has rendered it.
    pub fn is_from_flux(&self) -> bool {
        self.text.contains(FLUX_NAMESPACE)
    }

    fn parse(&self) -> Option<BTreeMap<ObjectId, Listed>> {
        let documents: Vec<Document> = documents(&self.text)?;
        // An uninstall spares a document with any policy, and looks for none within a list.
        let has_policy = |it: &Document| {
            let annotations = it.metadata.as_ref().and_then(|it| it.annotations.as_ref());
            annotations.is_some_and(|all| all.contains_key(POLICY))
        };
        let mut documents = Vec::from_iter(documents.into_iter().map(|it| (has_policy(&it), it)));
        let mut objects = BTreeMap::new();
        while let Some((is_kept, Document { api_version, kind, metadata, items })) = documents.pop()
        {
            let (kind, metadata) = (kind.unwrap_or_default(), metadata.unwrap_or_default());
            if kind == "List" || (kind.ends_with("List") && items.is_some()) {
                documents.extend(items.into_iter().flatten().map(|it| (is_kept, it)));
                continue;
            }
            let namespace = metadata
                .namespace
                .filter(|it| !it.is_empty())
                .or_else(|| Some(self.namespace.clone()));
            let subject = Subject {
                api_version: api_version.unwrap_or_default(),
                kind,
                name: metadata.name,
                namespace,
                ..Subject::default()
            };
            objects.extend(subject.object().map(|object| (object, Listed { is_kept })));
        }
        Some(objects)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &str) -> Option<Vec<String>> {
        let manifest = Manifest::new(text.into(), "team".into());
        let line = |(object, listed): (&ObjectId, &Listed)| {
            format!("{object}{}", if listed.is_kept { " kept" } else { "" })
        };
        Some(manifest.objects()?.iter().map(line).collect())
    }

    #[test]
    fn each_object_is_where_the_server_would_put_it() {
        let text = "---\n# Source: empty.yaml\n---\n\
    apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: 2024\n  labels: {a: b}\n  labels: {a: c}\n  annotations:\ndata: {name: other}\n---\n\
    {\"apiVersion\": \"v1\", \"kind\": \"Secret\", \"metadata\": {\"name\": \"tls\", \"namespace\": \"far\", \"annotations\": {\"helm.sh/resource-policy\": \"keep\"}}}\n---\n\
    apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Namespace, metadata: {name: new, namespace: team}}\n";
        assert_eq!(
            listed(text).unwrap(),
            ["ConfigMap team/2024", "Namespace new", "Secret far/tls kept"]
        );
    }

    #[test]
    fn a_list_is_its_items_and_its_policy_is_theirs() {
        let kept = "annotations: {helm.sh/resource-policy: any}";
        let list = |own: &str, item: &str| {
            format!(
                "{{apiVersion: v1, kind: List, metadata: {{name: all, {own}}}, items: \
                 [{{apiVersion: v1, kind: Secret, metadata: {{name: a, {item}}}}}]}}"
            )
        };
        assert_eq!(listed(&list("", kept)).unwrap(), ["Secret team/a"]);
        assert_eq!(listed(&list(kept, "")).unwrap(), ["Secret team/a kept"]);
        assert_eq!(Manifest::new(list("", ""), "team".into()).contents().unwrap().len(), 1);
        let named =
            |kind| listed(&format!("{{apiVersion: a/v1, kind: {kind}, metadata: {{name: a}}}}"));
        assert_eq!((named("List").unwrap().len(), named("AllowList").unwrap().len()), (0, 1));
    }

    #[test]
    fn what_cannot_be_read_is_not_taken_for_empty() {
        assert_eq!(listed(""), Some(Vec::new()));
        assert_eq!(listed("kind: ConfigMap\n---\nkind: [\n"), None);
    }
}
