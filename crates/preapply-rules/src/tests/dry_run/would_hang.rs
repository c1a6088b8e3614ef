use preapply_core::unstable::{Trial, Tried};

use super::*;
use crate::snapshot::Query;

const DEPLOYMENT: &str = "kubernetes_deployment_v1.d";
const CLAIM: &str = "kubernetes_persistent_volume_claim_v1.c";

fn waiting() -> Scene {
    Scene::new().create(DEPLOYMENT, named("d").with(json!({"wait_for_rollout": true})))
}

fn accepted(pod: Value) -> Trial {
    let pod = json!({"containers": [{"volumeMounts": [{"name": "v"}]}]}).with(pod);
    let body = json!({"spec": {"template": {"spec": pod}}});
    Tried::Replied(reply("create", "deployments", 201, body)).into()
}

fn mounting(source: Value) -> Trial {
    accepted(json!({"volumes": [json!({"name": "v"}).with(source)]}))
}

#[test]
fn pods_wait_for_all_that_they_require() {
    let container = |fields| accepted(json!({"containers": [fields]}));
    let key = json!({"valueFrom": {"configMapKeyRef": {"name": "x"}}});
    for (trial, kind) in [
        (accepted(json!({"serviceAccountName": "x"})), "ServiceAccount"),
        (mounting(json!({"secret": {"secretName": "x"}})), "Secret"),
        (mounting(json!({"projected": {"sources": [{"configMap": {"name": "x"}}]}})), "ConfigMap"),
        (mounting(json!({"persistentVolumeClaim": {"claimName": "x"}})), "PersistentVolumeClaim"),
        (container(json!({"envFrom": [{"secretRef": {"name": "x"}}]})), "Secret"),
        (container(json!({"env": [key]})), "ConfigMap"),
    ] {
        let words = format!("{kind} team/x");
        waiting().foretells(DEPLOYMENT, trial.clone(), "would-hang warning", &words);
        waiting().live(in_team(kind, "x"), json!({})).foretells(DEPLOYMENT, trial, "checked", "");
    }
}

#[test]
fn nothing_is_said_of_what_may_come_or_is_not_needed() {
    let trial = || mounting(json!({"secret": {"secretName": "x"}}));
    let certificate = json!({"manifest": {
        "apiVersion": "cert-manager.io/v1", "kind": "Certificate",
        "metadata": {"name": "c", "namespace": "team"},
    }});
    for scene in [
        waiting().create(SECRET, named("x")),
        waiting().create(SECRET, named("x")).unknown(SECRET, "name"),
        waiting().create("kubernetes_manifest.c", certificate),
        waiting().forbid(Query::Object(in_team("Secret", "x"))),
        Scene::new().create(DEPLOYMENT, named("d")),
    ] {
        scene.foretells(DEPLOYMENT, trial(), "checked", "");
    }
    let optional = mounting(json!({"secret": {"secretName": "x", "optional": true}}));
    waiting().foretells(DEPLOYMENT, optional, "checked", "");
    let too_late = waiting().create(SECRET, named("x")).refers(SECRET, DEPLOYMENT);
    too_late.foretells(DEPLOYMENT, trial(), "would-hang warning", "Secret team/x");
}

#[test]
fn a_warning_of_pod_security_counts_only_at_the_enforced_level() {
    let mut trial = accepted(json!({}));
    trial.pod = Some(status("pods", 403, r#"cannot create resource "pods""#));
    if let Tried::Replied(reply) = &mut trial.result {
        reply.warnings.push(r#"would violate PodSecurity "restricted:latest": root"#.into());
    }
    for (mode, outcome) in [("enforce", "would-hang warning"), ("warn", "checked")] {
        let labels = json!({format!("pod-security.kubernetes.io/{mode}"): "restricted"});
        let scene = waiting().live(team(), json!({"metadata": {"labels": labels}}));
        scene.foretells(DEPLOYMENT, trial.clone(), outcome, "");
    }
}

#[test]
fn a_claim_hangs_only_if_its_class_waits_for_a_consumer() {
    let scene = Scene::new().create(CLAIM, named("c").with(json!({"wait_until_bound": true})));
    for (mode, outcome) in
        [("WaitForFirstConsumer", "would-hang warning"), ("Immediate", "checked")]
    {
        let body = json!({"spec": {"storageClassName": "disk"}});
        let replied = Tried::Replied(reply("create", "persistentvolumeclaims", 201, body));
        let trial = Trial { class: Some(json!({"volumeBindingMode": mode})), ..replied.into() };
        scene.foretells(CLAIM, trial, outcome, "");
    }
}
