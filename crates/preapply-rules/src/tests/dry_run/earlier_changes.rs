//! A refusal is certain only if nothing in the same apply could lift it.

use preapply_core::ObjectId;
use preapply_core::unstable::{Action, Trial};

use super::*;

const RELEASE: &str = "helm_release.r";

/// Blocked alone and with `step` after it, a warning beside `step`, and unchecked after `step`.
#[track_caller]
fn is_lifted_by(
    at: &str,
    values: Value,
    trial: Trial,
    (change, action, planned): (&str, Action, Value),
) {
    let alone = Scene::new().create(at, values);
    alone.foretells(at, trial.clone(), "refused blocked", "");
    let both = alone.plan(change, action, planned);
    both.foretells(at, trial.clone(), "refused warning", change);
    if !action.destroys() {
        both.clone().refers(change, at).foretells(at, trial.clone(), "refused blocked", "");
    }
    both.depends_on(at, change).foretells(at, trial, "unchecked", change);
}

#[test]
fn each_cause_has_the_steps_that_lift_it() {
    let hook = "kubernetes_validating_webhook_configuration_v1.w";
    let dead = r#"failed calling webhook "w": Post "https://gate.team.svc:443/""#;
    let account = r#"error looking up service account team/app: serviceaccount "app" not found"#;
    for (code, message, change) in [
        (403, "violates PodSecurity", (NAMESPACE, UPDATE, team_namespace())),
        (403, "exceeded quota", ("kubernetes_resource_quota.q", UPDATE, named("q"))),
        (403, "exceeded quota", ("kubernetes_deployment.d", UPDATE, named("d"))),
        (403, "maximum cpu usage per Pod", ("kubernetes_limit_range.l", UPDATE, named("l"))),
        (403, r#"admission webhook "w" denied"#, (hook, UPDATE, named("w"))),
        (500, dead, (hook, UPDATE, named("w"))),
        (500, dead, (SERVICE, Action::Create, named("gate"))),
        (403, account, (ACCOUNT, Action::Create, named("app"))),
    ] {
        is_lifted_by(POD, named("p"), refusal("pods", code, message), change);
    }
    let taken = refusal("services", 422, "provided port is already allocated");
    is_lifted_by(SERVICE, named("s"), taken, ("kubernetes_service.old", UPDATE, named("old")));
    let patch = "kubernetes_config_map_v1_data.d";
    let absent = refusal("configmaps", 404, "not found");
    is_lifted_by(patch, named("c"), absent, (CONFIG_MAP, Action::Create, named("c")));
}

#[test]
fn unrelated_steps_lift_nothing() {
    let scene = Scene::new()
        .create(POD, named("p"))
        .create(CONFIG_MAP, named("c"))
        .create("random_id.r", json!({}))
        .create("aws_s3_bucket.b", json!({}))
        .plan("kubernetes_resource_quota.q", UPDATE, named("q").meta(json!({"namespace": "other"})))
        .refers(POD, CONFIG_MAP)
        .refers(POD, "random_id.r");
    for message in ["violates PodSecurity", "exceeded quota", "ValidatingAdmissionPolicy 'p'"] {
        scene.foretells(POD, refusal("pods", 403, message), "refused blocked", "");
    }
}

#[test]
fn a_replacement_frees_its_own_quota() {
    let scene = Scene::new().plan(POD, REPLACE, named("p"));
    scene.foretells(POD, refusal("pods", 403, "exceeded quota"), "unchecked", POD);
}

#[test]
fn what_no_plan_shows_may_make_a_namespace_but_cannot_mend_an_object() {
    let homeless = || no_namespace(status("services", 201, ""));
    let alone = Scene::empty().create(SERVICE, named("s"));
    alone.foretells(SERVICE, homeless(), "missing-namespace blocked", "create namespace team");
    for earlier in [RELEASE, "aws_eks_addon.a", "terraform_data.script"] {
        let scene = alone.clone().create(earlier, json!({"name": "r", "namespace": "other"}));
        let scene = scene.block(earlier, |it| it.has_provisioner = earlier.ends_with("script"));
        scene.foretells(SERVICE, homeless(), "missing-namespace blocked", "");
        let scene = scene.depends_on(SERVICE, earlier);
        scene.foretells(SERVICE, homeless(), "checked", "");
        scene.foretells(SERVICE, refusal("services", 422, "is invalid"), "refused blocked", "");
    }
    let beside = alone.create(RELEASE, json!({"name": "r", "namespace": "team"}));
    beside.foretells(SERVICE, homeless(), "missing-namespace warning", RELEASE);
}

#[test]
fn a_namespace_on_another_cluster_is_no_home() {
    let scene = Scene::empty()
        .create(SERVICE, named("s"))
        .live(ObjectId::namespace("kube-system"), json!({}))
        .via(alias("other"), Ok("https://other"))
        .live(ObjectId::namespace("kube-system"), json!({"metadata": {"uid": "other"}}))
        .create(NAMESPACE, team_namespace());
    let homeless = no_namespace(status("services", 201, ""));
    scene.foretells(SERVICE, homeless, "missing-namespace blocked", "");
}
