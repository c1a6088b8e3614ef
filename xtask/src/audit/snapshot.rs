//! The objects of the cluster at one moment, and writing them by hand.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use preapply_tests::{Api, items, text};
use serde_json::Value;

use super::situation::is_namespaced;

/// Each kind that a situation may have, with the root of its API.
const KINDS: [(&str, &str); 15] = [
    ("ConfigMap", CORE),
    (DEFINITION, "/apis/apiextensions.k8s.io/v1"),
    ("DaemonSet", APPS),
    ("Deployment", APPS),
    ("Job", "/apis/batch/v1"),
    ("LimitRange", CORE),
    ("Namespace", CORE),
    ("PersistentVolume", CORE),
    ("PersistentVolumeClaim", CORE),
    ("Pod", CORE),
    ("ResourceQuota", CORE),
    ("Secret", CORE),
    ("Service", CORE),
    ("ServiceAccount", CORE),
    ("StatefulSet", APPS),
];
const DEFINITION: &str = "CustomResourceDefinition";
const CORE: &str = "/api/v1";
const APPS: &str = "/apis/apps/v1";

/// By kind, namespace and name.
pub(super) struct Snapshot(BTreeMap<(String, String, String), Value>);

/// What a situation in one namespace can see of a snapshot.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    snapshot: &'a Snapshot,
    namespace: &'a str,
}

impl Snapshot {
    pub(super) fn take(api: &Api) -> Result<Self> {
        let mut all = BTreeMap::new();
        let mut due = Vec::from_iter(KINDS.map(|(kind, root)| (kind.to_owned(), root.to_owned())));
        while let Some((kind, root)) = due.pop() {
            let path = format!("{root}/{}s", kind.to_lowercase());
            for object in items(&api.request("GET", &path, None)?["items"]) {
                if kind == DEFINITION {
                    let (own, group) = (&object["spec"]["names"]["kind"], &object["spec"]["group"]);
                    due.push((text(own).into(), format!("/apis/{}/v1", text(group))));
                }
                let [namespace, name] =
                    ["namespace", "name"].map(|it| text(&object["metadata"][it]).to_owned());
                all.insert((kind.clone(), namespace, name), object.clone());
            }
        }
        Ok(Self(all))
    }

    pub(super) fn within<'a>(&'a self, namespace: &'a str) -> View<'a> {
        View { snapshot: self, namespace }
    }
}

impl<'a> View<'a> {
    pub(super) fn get(self, (kind, name): &(String, String)) -> Option<&'a Value> {
        let namespace = if is_namespaced(kind) { self.namespace } else { "" };
        self.snapshot.0.get(&(kind.clone(), namespace.into(), name.clone()))
    }

    pub(super) fn all(self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let is_meant =
            move |key: &(String, String, String)| key.0 == kind && key.1 == self.namespace;
        self.snapshot.0.iter().filter(move |(key, _)| is_meant(key)).map(|(_, it)| it)
    }
}

/// Creates or patches `object`. An owner is named without its uid.
pub(super) fn write_by_hand(api: &Api, namespace: &str, mut object: Value) -> Result<()> {
    let path = |object: &Value, name: &Value| {
        let kind = text(&object["kind"]);
        let all = collection(kind, Some(namespace).filter(|_| is_namespaced(kind)))?;
        anyhow::Ok((format!("{all}/{}", text(name)), all))
    };
    if object["kind"] == "Node" {
        api.add_node(object);
        return Ok(());
    }
    let owners = object.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
    for owner in owners.into_iter().flatten() {
        let (one, _) = path(owner, &owner["name"])?;
        owner["uid"] = api.request("GET", &one, None)?["metadata"]["uid"].take();
    }
    let (one, all) = path(&object, &object["metadata"]["name"])?;
    let (method, path) = if api.get(&one).is_some() { ("PATCH", one) } else { ("POST", all) };
    api.request(method, &format!("{path}?fieldManager=kubectl-edit"), Some(object)).map(drop)
}

fn collection(kind: &str, namespace: Option<&str>) -> Result<String> {
    let known = KINDS.iter().find(|(known, _)| *known == kind);
    let (_, root) = known.with_context(|| format!("the audit knows no kind {kind:?}"))?;
    let place = namespace.map(|it| format!("/namespaces/{it}")).unwrap_or_default();
    Ok(format!("{root}{place}/{}s", kind.to_lowercase()))
}
