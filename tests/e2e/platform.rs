//! A healthy platform, from its install to its destroy: no alarm, and every apply works.
//!
//! With `PREAPPLY_RECORD` set, this also rewrites the recording that the rules' quick tests replay.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs};

use preapply_core::unstable::items;
use preapply_tests::{Cluster, Package, Project, Run, eventually, repository};
use serde_json::{Value, json};

use crate::charts::{HELM_3, KUBECTL, connect};
use crate::support::*;

const RECORDING: &str = "crates/preapply-rules/src/tests/scene/platform.jsonl";
const KINDS: &str = "backups,clusterrolebindings,clusterroles,configmaps,crds,daemonsets,deployments,\
    limitranges,namespaces,networkpolicies,nodes,pdb,pods,pv,pvc,replicasets,resourcequotas,secrets,\
    serviceaccounts,services,statefulsets,storageclasses";
const CHANGE: [&str; 6] =
    ["actions", "before", "after", "after_unknown", "before_sensitive", "after_sensitive"];

#[test]
fn a_healthy_platform_raises_no_alarm_from_install_to_destroy() {
    let cluster = Cluster::start_with_nodes(CURRENT).unwrap();
    let project = platform_on(&cluster);
    let mut recording = env::var_os("PREAPPLY_RECORD").map(|_| Recording::default());
    let mut check = |stage, plan_args: &[&str]| -> Run {
        project.terraform(&[&["plan", "-no-color", "-out=tfplan"], plan_args].concat()).exits(0);
        recording.iter_mut().for_each(|it| it.add(stage, &project));
        project.report(&["check", "--strict", "--plan", "tfplan"])
    };

    for (stage, upgraded, writes) in
        [("install", false, 12), ("rerun", false, 0), ("upgrade", true, 6)]
    {
        let run = check(stage, &[&format!("-var=upgraded={upgraded}")]).finds_nothing();
        let report = run.json();
        assert_eq!(
            (&report["checked"], &report["unchecked"]),
            (&json!(writes), &json!([])),
            "{run}"
        );
        if writes > 0 {
            project.apply(&["tfplan"]).exits(0);
        }
    }

    // `--strict` blocks on the warnings, which are true: both claims go.
    let run = check("destroy", &["-destroy", "-var=upgraded=true"]).exits(3);
    let losses = ["kubernetes_namespace_v1.team", "kubernetes_persistent_volume_claim_v1.cache"];
    assert_eq!(run.findings().len(), losses.len(), "{run}");
    run.reports("destroys-data", "blocked", &losses);
    recording.iter().for_each(|it| fs::write(repository().join(RECORDING), &it.text).unwrap());
    project.apply(&["tfplan"]).exits(0);
    assert_eq!(cluster.get("/api/v1/namespaces/team"), None);
}

fn platform_on(cluster: &Cluster) -> Project<'_> {
    let project = Project::new(cluster, Package::TERRAFORM, PROVIDER).unwrap();
    for (name, text) in files() {
        project.write(&name, text);
    }
    let kubeconfig = cluster.kubeconfig.display().to_string();
    connect(&project, HELM_3, &kubeconfig, "");
    let block = |name| format!("provider \"{name}\" {{ config_path = {kubeconfig:?} }}\n");
    project.write("providers.tf", block("kubernetes") + &block("kubectl"));
    project.init_with(&[("hashicorp/helm", HELM_3), KUBECTL]);
    project
}

fn files() -> BTreeMap<String, String> {
    let folder = repository().join("tests/e2e/fixtures/platform");
    let read = |path: PathBuf| {
        let name = path.strip_prefix(&folder).unwrap().display().to_string();
        (name, fs::read_to_string(path).unwrap())
    };
    files_under(&folder).into_iter().map(read).collect()
}

/// Lines of `[stage, part, key, value]`, for what differs from the stage before. Null is "gone".
#[derive(Default)]
struct Recording {
    text: String,
    last: BTreeMap<(&'static str, String), Value>,
}

impl Recording {
    /// Adds the saved plan, and all that there is before its apply.
    fn add(&mut self, stage: &str, project: &Project) {
        let plan = project.terraform(&["show", "-json", "tfplan"]).exits(0).json();
        let mut now = BTreeMap::new();
        let mut put = |part, key: &str, value: Value| now.insert((part, key.to_owned()), value);
        for (name, text) in files().into_iter().filter(|(name, _)| name.contains('/')) {
            put("chart", &name, text.into());
        }
        for block in items(&plan["configuration"]["root_module"]["resources"]) {
            put("block", text(&block["address"]), dependencies(block, &plan));
        }
        for resource in items(&plan["resource_changes"]) {
            for field in CHANGE {
                put(
                    "plan",
                    &format!("{} {field}", text(&resource["address"])),
                    resource["change"][field].clone(),
                );
            }
        }
        if !project.state_file().is_empty() {
            for (address, entry) in project.entries() {
                put("state", &address, entry);
            }
        }
        for object in eventually("the controllers to rest", || settled_objects(project)) {
            let metadata = &object["metadata"];
            let key = [&object["kind"], &metadata["namespace"], &metadata["name"]].map(text);
            put("live", &key.join("/"), pruned(object.clone()));
        }
        for key in self.last.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = [&self.last, &now].map(|it| it.get(key).unwrap_or(&Value::Null));
            if old != new {
                self.text += &format!("{}\n", json!([stage, key.0, key.1, new]));
            }
        }
        self.last = now;
    }
}

/// The blocks that `block` waits for. A plan does not see through `local.namespace`.
fn dependencies(block: &Value, plan: &Value) -> Value {
    let expressions = block["expressions"].to_string();
    let expressions = expressions.replace("local.namespace", "kubernetes_namespace_v1.team");
    let all = items(&plan["configuration"]["root_module"]["resources"]).map(|it| &it["address"]);
    let references = all.filter(|it| expressions.contains(&it.to_string()));
    json!({"references": Vec::from_iter(references), "depends_on": block["depends_on"]})
}

/// The objects that are not the control plane's own; `None` while a pod is coming or going.
fn settled_objects(project: &Project) -> Option<Vec<Value>> {
    let has_crd = project.cluster.get("/apis/storage.example.com").is_some();
    let kinds = if has_crd { KINDS } else { KINDS.trim_start_matches("backups,") };
    let list = || {
        let listed =
            project.kubectl(&["get", kinds, "-A", "-o=json", "--show-managed-fields"]).json();
        let is_ours = |it: &&Value| match it["metadata"]["namespace"].as_str() {
            Some(namespace) => ["backups", "team"].contains(&namespace),
            None => {
                !text(&it["kind"]).starts_with("ClusterRole")
                    || it["metadata"]["name"] == "backup-agent"
            }
        };
        Vec::from_iter(items(&listed["items"]).filter(is_ours).cloned())
    };
    let is_moving = |it: &Value| {
        it["metadata"]["deletionTimestamp"].is_string()
            || (it["kind"] == "Pod" && it["status"]["phase"] != "Running")
    };
    Some(list()).filter(|objects| !objects.iter().any(is_moving) && *objects == list())
}

/// Without what is large and that no rule reads, such as the managers of a status.
fn pruned(mut object: Value) -> Value {
    if object["metadata"]["name"] == "kube-root-ca.crt" {
        object["data"]["ca.crt"] = "".into();
    }
    if object["kind"] == "ReplicaSet" {
        object["spec"]["template"].take();
    }
    if let Some(Value::Array(volumes)) = object.pointer_mut("/spec/volumes") {
        volumes.retain(|it| !text(&it["name"]).starts_with("kube-api-access"));
    }
    let metadata = &mut object["metadata"];
    let is_made = metadata["ownerReferences"].is_array();
    if let Some(Value::Array(managers)) = metadata.get_mut("managedFields") {
        managers.retain(|it| !is_made && it["subresource"] != "status");
    }
    object
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
