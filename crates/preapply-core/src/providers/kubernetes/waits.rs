//! What the provider waits for after a write, read from the object as the server would store it.

use serde_json::{Value, json};

use super::{Style, Write};
use crate::model::{Action, Trial};
use crate::providers::{child, text};

/// The pods that the provider waits for.
pub(crate) struct Rollout<'a> {
    /// Their metadata and spec.
    pub(crate) template: &'a Value,
    /// The edit that turns the wait off.
    pub(crate) switch: &'static str,
    object: &'a Value,
}

impl Write {
    /// A pod like those that the provider will wait for, to be put to the server too.
    pub fn pod_to_try(&self, trial: &Trial) -> Option<Value> {
        let rollout =
            self.rollout(trial).filter(|_| self.kind != "Pod" && trial.stand_in.is_none())?;
        let (metadata, mut spec) =
            (&rollout.template["metadata"], rollout.template["spec"].clone());
        let own_claims = rollout
            .own_claims()
            .map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
        let volumes = items(&spec["volumes"]).cloned().chain(own_claims).collect();
        spec.as_object_mut()?.insert("volumes".into(), volumes);
        let metadata = json!({
            "generateName": format!("{}-", self.object.as_ref()?.name),
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
        });
        Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
    }

    /// The storage class of a new claim that the provider will wait to see bound.
    pub fn awaited_class<'t>(&self, trial: &'t Trial) -> Option<&'t str> {
        let spec = &trial.accepted()?.body["spec"];
        let waits = self.step.action.creates() && self.step.after["wait_until_bound"] == true;
        text(&spec["storageClassName"]).filter(|_| waits && text(&spec["volumeName"]).is_none())
    }

    /// Whether this is the storage class `name`, and binds only once a pod needs the claim.
    pub(crate) fn is_late_binding_class(&self, name: &str) -> bool {
        let after = &self.step.after;
        let modes = [&after["volume_binding_mode"], &after["manifest"]["volumeBindingMode"]];
        self.kind == "StorageClass"
            && self.object.as_ref().is_some_and(|class| class.name == name)
            && modes.iter().any(|mode| *mode == "WaitForFirstConsumer")
    }

    pub(crate) fn rollout<'t>(&self, trial: &'t Trial) -> Option<Rollout<'t>> {
        let (object, after) = (&trial.accepted()?.body, &self.step.after);
        let is_set = |flag| after[flag] == true;
        let (waits, switch) = match (self.style, &*self.kind) {
            (Style::Manifest, _) => {
                (*child(&after["wait"], "rollout") == true, "remove the `wait` block")
            }
            (Style::Typed, "Pod") => (
                self.step.action.creates()
                    && !items(&after["target_state"]).any(|it| it == "Pending"),
                r#"set `target_state = ["Pending"]`"#,
            ),
            (Style::Typed, "Job") => {
                (is_set("wait_for_completion"), "set `wait_for_completion = false`")
            }
            _ => (is_set("wait_for_rollout"), "set `wait_for_rollout = false`"),
        };
        let spec_in =
            |values: &'_ Value| (values["spec"].clone(), values["manifest"]["spec"].clone());
        let starts_pods = object["spec"]["replicas"] != 0
            && object["spec"]["suspend"] != true
            && (self.step.action != Action::Update || spec_in(&self.step.before) != spec_in(after));
        let template = pod_template(object).filter(|_| waits && starts_pods)?;
        Some(Rollout { template, switch, object })
    }
}

impl<'a> Rollout<'a> {
    fn own_claims(&self) -> impl Iterator<Item = &'a str> {
        items(&self.object["spec"]["volumeClaimTemplates"])
            .filter_map(|claim| text(&claim["metadata"]["name"]))
    }

    /// The kind and name of each object without which no pod starts.
    pub(crate) fn needs(&self) -> Vec<(&'static str, &'a str)> {
        let is_own = |volume: &str| self.own_claims().any(|claim| claim == volume);
        needs(&self.template["spec"], is_own)
    }
}

/// Whether the pods of `object` mount the claim `name`.
pub(crate) fn mounts_claim(object: &Value, name: &str) -> bool {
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

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
