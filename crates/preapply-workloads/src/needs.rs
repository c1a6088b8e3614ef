//! The objects without which a pod does not start.

use preapply_core::ObjectId;
use preapply_core::unstable::{BuiltIn, items, text};
use serde_json::Value;

use crate::pods::{containers, template_of};

const SOURCES: [(&str, &[&str]); 3] = [
    ("ConfigMap", &["configMap", "configMapRef", "configMapKeyRef"]),
    ("Secret", &["secret", "secretRef", "secretKeyRef"]),
    ("PersistentVolumeClaim", &["persistentVolumeClaim"]),
];
const NAMED_IN_SPEC: [(&str, &str); 4] = [
    ("ServiceAccount", "serviceAccountName"),
    ("ServiceAccount", "serviceAccount"),
    ("PriorityClass", "priorityClassName"),
    ("RuntimeClass", "runtimeClassName"),
];

/// One object that a pod names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// The object.
    pub object: ObjectId,
    /// The key that it must have.
    pub key: Option<String>,
    /// The field of the pod's spec that names it, if admission looks it up.
    pub field: Option<&'static str>,
}

/// What the pods of the workload `object` need, beside the claims that their controller makes.
pub fn needs(namespace: &str, object: &Value) -> Vec<Need> {
    let Some(pod) = template_of(object) else { return Vec::new() };
    let need = |kind: &str, name: &str, key: Option<&str>, field| {
        let known = BuiltIn::named(kind)?;
        let object =
            ObjectId::new(known.api_version, kind, known.is_namespaced.then_some(namespace), name);
        Some(Need { object, key: key.map(Into::into), field })
    };
    // The kubelet leaves alone a volume that nothing mounts.
    let is_mounted = |volume: &&Value| {
        let mut uses = containers(pod)
            .flat_map(|it| items(&it["volumeMounts"]).chain(items(&it["volumeDevices"])));
        uses.any(|mount| mount["name"] == volume["name"])
            && items(&object["spec"]["volumeClaimTemplates"])
                .all(|it| it["metadata"]["name"] != volume["name"])
    };
    let volumes = || items(&pod["spec"]["volumes"]).filter(is_mounted);
    let sources = volumes()
        .chain(volumes().flat_map(|volume| items(&volume["projected"]["sources"])))
        .chain(containers(pod).flat_map(|container| items(&container["envFrom"])))
        .chain(
            containers(pod).flat_map(|it| items(&it["env"])).map(|variable| &variable["valueFrom"]),
        );

    let named = NAMED_IN_SPEC
        .iter()
        .filter_map(|&(kind, field)| need(kind, text(&pod["spec"][field])?, None, Some(field)));
    let mut found = Vec::from_iter(named);
    for source in sources {
        for (kind, reference) in SOURCES
            .iter()
            .flat_map(|(kind, fields)| fields.iter().map(move |it| (kind, &source[it])))
        {
            let name =
                ["name", "secretName", "claimName"].iter().find_map(|it| text(&reference[it]));
            let Some(name) = name.filter(|_| reference["optional"] != true) else { continue };
            let keys = items(&reference["items"]).chain([reference]).map(|it| text(&it["key"]));
            found.extend(keys.filter_map(|key| need(kind, name, key, None)));
        }
    }
    found.sort();
    found.dedup();
    found
}
