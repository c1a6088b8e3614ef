//! The Pod Security Standards, for a label that the server does not have yet.
//!
//! Only the checks that every version makes alike are here, so what fails them is surely refused.

use k8s_openapi::api::core::v1::{Pod, SeccompProfile, SecurityContext, Volume};
use preapply_core::unstable::listing;

use crate::labels::Labels;
use crate::pods::{containers, spec_of};
use crate::read::each;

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

/// How `pod` falls short in a namespace with these `labels`, on Kubernetes 1.`minor`.
pub fn security_violation(labels: &Labels, minor: u64, pod: &Pod) -> Option<String> {
    let level =
        labels.get(ENFORCE_LABEL).filter(|it| minor >= COMPLETE_FROM && *it != "privileged")?;
    let pinned =
        labels.get(VERSION_LABEL).and_then(|it| it.strip_prefix("v1.")?.parse::<u64>().ok());
    let spec = spec_of(pod);
    let is_relaxed =
        spec.os.as_ref().is_some_and(|it| it.name == "windows") || spec.host_users == Some(false);
    let mut faults = baseline(pod);
    if level == "restricted" && !is_relaxed && pinned.is_none_or(|it| it >= COMPLETE_FROM) {
        faults.extend(restricted(pod));
    }
    let faults = listing(faults.into_iter().filter_map(|(is_broken, it)| is_broken.then_some(it)));
    (!faults.is_empty()).then(|| format!("PodSecurity \"{level}\" forbids {faults}"))
}

fn baseline(pod: &Pod) -> Vec<(bool, &'static str)> {
    let spec = spec_of(pod);
    let (own, shared) = (contexts(pod), spec.security_context.clone().unwrap_or_default());
    let profiles = own.iter().map(|it| &it.seccomp_profile).chain([&shared.seccomp_profile]);
    let windows = own.iter().map(|it| &it.windows_options).chain([&shared.windows_options]);
    let mut ports = containers(pod).flat_map(|it| each(&it.ports));
    let is_unconfined = |it: &SeccompProfile| it.type_ == "Unconfined";
    vec![
        (
            [spec.host_network, spec.host_pid, spec.host_ipc].contains(&Some(true)),
            "host namespaces",
        ),
        (own.iter().any(|it| it.privileged == Some(true)), "privileged containers"),
        (
            added_capabilities(&own).any(|it| !BASELINE_CAPABILITIES.contains(&it)),
            "non-default capabilities",
        ),
        (each(&spec.volumes).any(|it| it.host_path.is_some()), "hostPath volumes"),
        (ports.any(|it| it.host_port.is_some_and(|port| port > 0)), "host ports"),
        (profiles.flatten().any(is_unconfined), "an Unconfined seccompProfile"),
        (windows.flatten().any(|it| it.host_process == Some(true)), "host processes"),
    ]
}

fn restricted(pod: &Pod) -> Vec<(bool, &'static str)> {
    let spec = spec_of(pod);
    let (own, shared) = (contexts(pod), spec.security_context.clone().unwrap_or_default());
    let any = |test: &dyn Fn(&SecurityContext) -> bool| own.iter().any(test);
    let drops_all = |it: &SecurityContext| {
        it.capabilities.iter().flat_map(|it| each(&it.drop)).any(|it| it == "ALL")
    };
    vec![
        (
            any(&|it| it.allow_privilege_escalation != Some(false)),
            "allowPrivilegeEscalation != false",
        ),
        (
            any(&|it| !drops_all(it))
                || added_capabilities(&own).any(|it| it != "NET_BIND_SERVICE"),
            "capabilities that are not dropped",
        ),
        (each(&spec.volumes).any(is_restricted), "restricted volume types"),
        (
            shared.run_as_non_root == Some(false)
                || any(&|it| it.run_as_non_root.or(shared.run_as_non_root) != Some(true)),
            "runAsNonRoot != true",
        ),
        (shared.run_as_user == Some(0) || any(&|it| it.run_as_user == Some(0)), "runAsUser = 0"),
        (
            shared.seccomp_profile.is_none() && any(&|it| it.seccomp_profile.is_none()),
            "a missing seccompProfile",
        ),
    ]
}

/// Whether it has any source but the allowed ones.
fn is_restricted(volume: &Volume) -> bool {
    let rest = Volume {
        name: String::new(),
        config_map: None,
        csi: None,
        downward_api: None,
        empty_dir: None,
        ephemeral: None,
        image: None,
        persistent_volume_claim: None,
        projected: None,
        secret: None,
        ..volume.clone()
    };
    rest != Volume::default()
}

fn contexts(pod: &Pod) -> Vec<SecurityContext> {
    containers(pod).map(|it| it.security_context.clone().unwrap_or_default()).collect()
}

fn added_capabilities(contexts: &[SecurityContext]) -> impl Iterator<Item = &str> {
    contexts.iter().flat_map(|it| &it.capabilities).flat_map(|it| each(&it.add)).map(String::as_str)
}
