//! What a provider waits for after a write, read from the object as the server would store it.

use preapply_core::unstable::{Step, Trial};
use serde_json::{Value, json};

use crate::attributes::{items, text};
use crate::registry::provider_for;

/// The pods that the provider waits for.
pub struct Rollout<'a> {
    /// Their metadata and spec.
    pub template: &'a Value,
    /// The edit that turns the wait off.
    pub switch: &'static str,
    object: &'a Value,
}

/// The pods that the provider of `step` waits for, as the server would store their template.
pub fn rollout<'t>(step: &Step, trial: &'t Trial) -> Option<Rollout<'t>> {
    let (object, switch) =
        (&trial.accepted()?.body, provider_for(&step.provider).rollout_switch(step)?);
    let starts_pods = object["spec"]["replicas"] != 0 && object["spec"]["suspend"] != true;
    Some(Rollout { template: pod_template(object).filter(|_| starts_pods)?, switch, object })
}

/// A pod like those, to be put to the server too.
pub fn pod_to_try(step: &Step, trial: &Trial) -> Option<Value> {
    let rollout =
        rollout(step, trial).filter(|_| !step.is_kind("Pod") && trial.stand_in.is_none())?;
    let (metadata, mut spec) = (&rollout.template["metadata"], rollout.template["spec"].clone());
    let own_claims = rollout
        .own_claims()
        .map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    let volumes = items(&spec["volumes"]).cloned().chain(own_claims).collect();
    spec.as_object_mut()?.insert("volumes".into(), volumes);
    let metadata = json!({
        "generateName": format!("{}-", step.object.as_ref()?.name),
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
    });
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

/// The storage class of a new claim that the provider of `step` waits to see bound.
pub fn awaited_class<'t>(step: &Step, trial: &'t Trial) -> Option<&'t str> {
    let spec = &trial.accepted()?.body["spec"];
    provider_for(&step.provider).binding_switch(step)?;
    text(&spec["storageClassName"]).filter(|_| text(&spec["volumeName"]).is_none())
}

impl<'a> Rollout<'a> {
    fn own_claims(&self) -> impl Iterator<Item = &'a str> {
        items(&self.object["spec"]["volumeClaimTemplates"])
            .filter_map(|claim| text(&claim["metadata"]["name"]))
    }

    /// The kind and name of each object without which no pod starts.
    pub fn needs(&self) -> Vec<(&'static str, &'a str)> {
        let is_own = |volume: &str| self.own_claims().any(|claim| claim == volume);
        needs(&self.template["spec"], is_own)
    }
}

/// Whether the pods of `object` mount the claim `name`.
pub fn mounts_claim(object: &Value, name: &str) -> bool {
    pod_template(object).is_some_and(|template| {
        needs(&template["spec"], |_| false).contains(&("PersistentVolumeClaim", name))
    })
}

fn pod_template(object: &Value) -> Option<&Value> {
    let spec = &object["spec"];
    [object, &spec["template"], &spec["jobTemplate"]["spec"]["template"]]
        .into_iter()
        .find(|template| template["spec"]["containers"].is_array())
}

fn needs(spec: &Value, is_replaced: impl Fn(&str) -> bool) -> Vec<(&'static str, &str)> {
    let containers = || items(&spec["containers"]).chain(items(&spec["initContainers"]));
    // The kubelet leaves alone a volume that nothing mounts.
    let is_mounted = |volume: &&Value| {
        let uses = containers()
            .flat_map(|it| items(&it["volumeMounts"]).chain(items(&it["volumeDevices"])));
        uses.into_iter().any(|mount| mount["name"] == volume["name"])
            && !text(&volume["name"]).is_some_and(&is_replaced)
    };
    let volumes = || items(&spec["volumes"]).filter(is_mounted);
    let sources = volumes()
        .chain(volumes().flat_map(|volume| items(&volume["projected"]["sources"])))
        .chain(containers().flat_map(|container| items(&container["envFrom"])))
        .chain(
            containers().flat_map(|it| items(&it["env"])).map(|variable| &variable["valueFrom"]),
        );
    let mut found =
        Vec::from_iter(text(&spec["serviceAccountName"]).map(|it| ("ServiceAccount", it)));
    for source in sources {
        for (kind, fields) in [
            ("ConfigMap", &["configMap", "configMapRef", "configMapKeyRef"][..]),
            ("Secret", &["secret", "secretRef", "secretKeyRef"]),
            ("PersistentVolumeClaim", &["persistentVolumeClaim"]),
        ] {
            let required =
                fields.iter().map(|field| &source[field]).filter(|it| it["optional"] != true);
            let names =
                required.flat_map(|it| ["name", "secretName", "claimName"].map(|key| &it[key]));
            found.extend(names.filter_map(text).map(|name| (kind, name)));
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}
