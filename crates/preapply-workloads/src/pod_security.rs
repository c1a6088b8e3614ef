//! The Pod Security Standards, for a label that the server does not have yet.
//!
//! Only the checks that every version makes alike are here, so what fails them is surely refused.

use preapply_core::unstable::{fields, items, listing, text};
use serde_json::Value;

use crate::pods::containers;

/// The label of a namespace that sets its level.
pub const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";
const VERSION_LABEL: &str = "pod-security.kubernetes.io/enforce-version";
/// The minor version from which all of the checks below are made.
const COMPLETE_FROM: u64 = 23;

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 10] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "name",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// How `pod` falls short in a namespace with these `labels`, on Kubernetes 1.`minor`.
pub fn security_violation(labels: &Value, minor: u64, pod: &Value) -> Option<String> {
    let level = text(&labels[ENFORCE_LABEL]).filter(|_| minor >= COMPLETE_FROM)?;
    let pinned =
        text(&labels[VERSION_LABEL]).and_then(|it| it.strip_prefix("v1.")?.parse::<u64>().ok());
    let is_relaxed = pod["spec"]["os"]["name"] == "windows" || pod["spec"]["hostUsers"] == false;
    let mut faults = if level == "privileged" { Vec::new() } else { baseline(pod) };
    if level == "restricted" && !is_relaxed && pinned.is_none_or(|it| it >= COMPLETE_FROM) {
        faults.extend(restricted(pod));
    }
    let faults =
        listing(faults.into_iter().filter_map(|(is_broken, fault)| is_broken.then_some(fault)));
    (!faults.is_empty()).then(|| format!("PodSecurity \"{level}\" forbids {faults}"))
}

fn baseline(pod: &Value) -> Vec<(bool, &'static str)> {
    let spec = &pod["spec"];
    let contexts = || containers(pod).chain([spec]).map(|it| &it["securityContext"]);
    let mut ports = containers(pod).flat_map(|it| items(&it["ports"]));
    vec![
        (
            ["hostNetwork", "hostPID", "hostIPC"].iter().any(|it| spec[it] == true),
            "host namespaces",
        ),
        (contexts().any(|it| it["privileged"] == true), "privileged containers"),
        (
            added_capabilities(pod).any(|it| !BASELINE_CAPABILITIES.contains(&it)),
            "non-default capabilities",
        ),
        (items(&spec["volumes"]).any(|it| it["hostPath"].is_object()), "hostPath volumes"),
        (ports.any(|it| it["hostPort"].as_u64().is_some_and(|port| port > 0)), "host ports"),
        (
            contexts().any(|it| it["seccompProfile"]["type"] == "Unconfined"),
            "an Unconfined seccompProfile",
        ),
        (contexts().any(|it| it["windowsOptions"]["hostProcess"] == true), "host processes"),
    ]
}

fn restricted(pod: &Value) -> Vec<(bool, &'static str)> {
    let shared = &pod["spec"]["securityContext"];
    let own = || containers(pod).map(|it| &it["securityContext"]);
    let inherited = |field: &'static str| {
        own().map(move |it| if it[field].is_null() { &shared[field] } else { &it[field] })
    };
    let mut volume_types =
        items(&pod["spec"]["volumes"]).flat_map(fields).filter(|(_, it)| !it.is_null());
    let keeps_capabilities = own()
        .any(|it| items(&it["capabilities"]["drop"]).all(|it| it != "ALL"))
        || added_capabilities(pod).any(|it| it != "NET_BIND_SERVICE");
    vec![
        (
            own().any(|it| it["allowPrivilegeEscalation"] != false),
            "allowPrivilegeEscalation != false",
        ),
        (keeps_capabilities, "capabilities that are not dropped"),
        (
            volume_types.any(|(it, _)| !RESTRICTED_VOLUMES.contains(&&**it)),
            "restricted volume types",
        ),
        (
            shared["runAsNonRoot"] == false || inherited("runAsNonRoot").any(|it| it != true),
            "runAsNonRoot != true",
        ),
        (own().chain([shared]).any(|it| it["runAsUser"] == 0), "runAsUser = 0"),
        (inherited("seccompProfile").any(Value::is_null), "a missing seccompProfile"),
    ]
}

fn added_capabilities(pod: &Value) -> impl Iterator<Item = &str> {
    containers(pod)
        .flat_map(|it| items(&it["securityContext"]["capabilities"]["add"]))
        .filter_map(text)
}
