//! The objects without which a pod does not start.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{KeyToPath, Volume};
use preapply_core::ObjectId;
use preapply_core::unstable::{BuiltIn, fields};
use serde_json::Value;

use crate::pods::{account_of, containers, spec_of};
use crate::read::{each, given};
use crate::workload::Workload;

/// One object that a pod names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// The object.
    pub object: ObjectId,
    /// The key that it must have.
    pub key: Option<String>,
    /// Whether the pod starts without it.
    pub is_optional: bool,
    /// Whether admission looks it up, and not the kubelet.
    pub is_for_admission: bool,
}

struct Needs<'a> {
    namespace: &'a str,
    found: BTreeSet<Need>,
}

/// What the pods of `workload` name, beside the claims that their controller makes.
pub fn needs(namespace: &str, workload: &Workload) -> BTreeSet<Need> {
    let (pod, spec) = (&workload.template, spec_of(&workload.template));
    let mut needs = Needs { namespace, found: BTreeSet::new() };
    for (kind, name) in [
        ("ServiceAccount", account_of(pod)),
        ("PriorityClass", given(&spec.priority_class_name)),
        ("RuntimeClass", given(&spec.runtime_class_name)),
    ] {
        needs.add(kind, name.unwrap_or_default(), None, None);
    }
    // The kubelet leaves alone a volume that nothing mounts.
    let is_mounted = |volume: &&Volume| {
        let mounts = containers(pod).flat_map(|it| each(&it.volume_mounts)).map(|it| &it.name);
        let devices = containers(pod).flat_map(|it| each(&it.volume_devices)).map(|it| &it.name);
        mounts.chain(devices).any(|it| *it == volume.name)
            && workload.claim_templates().all(|it| it.metadata.name.as_ref() != Some(&volume.name))
    };
    each(&spec.volumes).filter(is_mounted).for_each(|it| needs.add_volume(it));
    for source in containers(pod).flat_map(|it| each(&it.env_from)) {
        if let Some(it) = &source.config_map_ref {
            needs.add("ConfigMap", &it.name, None, it.optional);
        }
        if let Some(it) = &source.secret_ref {
            needs.add("Secret", &it.name, None, it.optional);
        }
    }
    for source in containers(pod).flat_map(|it| each(&it.env)).flat_map(|it| &it.value_from) {
        if let Some(it) = &source.config_map_key_ref {
            needs.add("ConfigMap", &it.name, Some(&it.key), it.optional);
        }
        if let Some(it) = &source.secret_key_ref {
            needs.add("Secret", &it.name, Some(&it.key), it.optional);
        }
    }
    needs.found
}

/// The keys of a Secret or a ConfigMap, as it is written or stored.
pub fn keys_of(object: &Value) -> impl Iterator<Item = &str> {
    let maps = ["binaryData", "data", "stringData"].into_iter().map(|it| &object[it]);
    maps.flat_map(fields).filter(|(_, it)| !it.is_null()).map(|(key, _)| key.as_str())
}

impl Needs<'_> {
    fn add_volume(&mut self, volume: &Volume) {
        if let Some(it) = &volume.persistent_volume_claim {
            self.add("PersistentVolumeClaim", &it.claim_name, None, None);
        }
        if let Some(it) = &volume.config_map {
            self.add_files("ConfigMap", &it.name, &it.items, it.optional);
        }
        if let Some(it) = &volume.secret {
            self.add_files(
                "Secret",
                given(&it.secret_name).unwrap_or_default(),
                &it.items,
                it.optional,
            );
        }
        for source in volume.projected.iter().flat_map(|it| each(&it.sources)) {
            if let Some(it) = &source.config_map {
                self.add_files("ConfigMap", &it.name, &it.items, it.optional);
            }
            if let Some(it) = &source.secret {
                self.add_files("Secret", &it.name, &it.items, it.optional);
            }
        }
    }

    fn add_files(
        &mut self,
        kind: &str,
        name: &str,
        files: &Option<Vec<KeyToPath>>,
        optional: Option<bool>,
    ) {
        self.add(kind, name, None, optional);
        each(files).for_each(|it| self.add(kind, name, Some(&it.key), optional));
    }

    fn add(&mut self, kind: &str, name: &str, key: Option<&str>, optional: Option<bool>) {
        let Some(known) = BuiltIn::named(kind).filter(|_| !name.is_empty()) else { return };
        let namespace = known.is_namespaced.then_some(self.namespace);
        self.found.insert(Need {
            object: ObjectId::new(known.api_version, kind, namespace, name),
            key: key.map(Into::into),
            is_optional: optional == Some(true),
            is_for_admission: ["PriorityClass", "RuntimeClass", "ServiceAccount"].contains(&kind),
        });
    }
}
