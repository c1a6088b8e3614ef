//! The store, fed in the orders that a cluster may choose.

use preapply_core::ObjectId;
use preapply_forecast::unstable::{Reason, Severity};
use serde_json::{Value, json};

use crate::store::Shared;
use crate::target::{Expectation, Target};

fn target(kind: &str, name: &str, expectation: Expectation) -> Target {
    let object = match kind {
        "Release" => ObjectId::release("team", name),
        "Job" => ObjectId::new("batch/v1", kind, Some("team"), name),
        _ => ObjectId::new("apps/v1", kind, Some("team"), name),
    };
    Target { key: 0, object, expectation }
}

fn object(api_version: &str, kind: &str, name: &str, owner: Option<&str>) -> Value {
    let mut metadata = json!({"name": name, "namespace": "team", "uid": name});
    if let Some(owner) = owner {
        metadata["ownerReferences"] = json!([{"apiVersion": "v1", "kind": "K", "name": owner, "uid": owner, "controller": true}]);
    }
    let pod = json!({"containers": [{"name": "c", "image": "web:1"}]});
    let spec = if kind == "Pod" { pod } else { json!({"selector": {}, "template": {"spec": pod}}) };
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// The Deployment `web` at `generation`, its ReplicaSet, and that one's pod, which crashes unless it is `ready`.
fn rollout(generation: u8, ready: u8) -> [Value; 3] {
    let set_name = format!("web-{generation}");
    let mut web = object("apps/v1", "Deployment", "web", None);
    let mut set = object("apps/v1", "ReplicaSet", &set_name, Some("web"));
    for it in [&mut web, &mut set] {
        it["metadata"]["generation"] = generation.into();
        it["metadata"]["annotations"] =
            json!({"deployment.kubernetes.io/revision": generation.to_string()});
        it["status"] = json!({"observedGeneration": generation, "readyReplicas": ready});
    }
    [web, set, pod(&set_name, ready == 1)]
}

fn pod(owner: &str, is_ready: bool) -> Value {
    let mut pod = object("v1", "Pod", &format!("{owner}-pod"), Some(owner));
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    pod["status"] = match is_ready {
        true => json!({"conditions": [{"type": "Ready", "status": "True"}]}),
        false => json!({"containerStatuses": [{"name": "c", "restartCount": 3, "state": state}]}),
    };
    pod
}

fn feed(store: &Shared, objects: impl IntoIterator<Item = Value>, is_listed_first: bool) {
    objects.into_iter().for_each(|it| store.lock().put(it, is_listed_first));
}

/// The name and the evidence of each sighting that has any.
fn evidence(store: &Shared) -> Vec<(String, Reason, Severity)> {
    let store = store.lock();
    let each =
        store.sightings.values().filter_map(|it| Some((&it.object.name, it.evidence.as_ref()?)));
    each.map(|(name, it)| (name.clone(), it.reason, it.severity)).collect()
}

fn crash(name: &str) -> [(String, Reason, Severity); 1] {
    [(name.into(), Reason::Crash, Severity::Failing)]
}

#[test]
fn a_crash_is_found_in_any_order_and_outlasts_a_delete() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let store = Shared::new(&[target("Deployment", "web", Expectation::Changes)]);
        feed(&store, order.map(|at| rollout(1, 0)[at].clone()), false);
        order.iter().for_each(|&at| store.lock().remove(["web", "web-1", "web-1-pod"][at]));
        assert_eq!(evidence(&store), crash("web"), "{order:?}");
    }
}

#[test]
fn a_recovery_clears_the_evidence_and_a_rollback_does_not() {
    for (generation, is_kept) in [(1, false), (2, true)] {
        let store = Shared::new(&[target("Deployment", "web", Expectation::Changes)]);
        feed(&store, rollout(1, 0).into_iter().chain(rollout(generation, 1)), false);
        assert_eq!(evidence(&store) == crash("web"), is_kept);
    }
}

#[test]
fn a_crash_that_the_apply_is_to_mend_is_not_its_own() {
    let severities = [Expectation::Changes, Expectation::MayChange, Expectation::Stays].map(|it| {
        let store = Shared::new(&[target("Deployment", "web", it)]);
        feed(&store, rollout(1, 0), true);
        let before = evidence(&store).pop().map(|(.., severity)| severity);
        feed(&store, rollout(2, 0), false);
        assert_eq!(evidence(&store), crash("web"));
        before
    });
    assert_eq!(severities, [None, Some(Severity::Usual), Some(Severity::Failing)]);
}

#[test]
fn a_release_whose_objects_are_not_known_has_those_with_its_marks_and_its_new_hooks() {
    let store = Shared::new(&[target("Release", "shop", Expectation::MayChange)]);
    let job = |name: &str, annotations: Value, labels: Value| {
        let mut job = object("batch/v1", "Job", name, None);
        (job["metadata"]["annotations"], job["metadata"]["labels"]) = (annotations, labels);
        [job, pod(name, false)]
    };
    let marks =
        |name| json!({"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": "team"});
    let hook = json!({"helm.sh/hook": "pre-install"});
    feed(&store, job("old-hook", hook.clone(), json!({})), true);
    for (name, annotations, labels) in [
        ("marked", marks("shop"), json!({})),
        ("of-another", marks("other"), json!({})),
        ("new-hook", hook.clone(), json!({})),
        ("hook-of-another", hook, json!({"app.kubernetes.io/instance": "other"})),
        ("unmarked", json!({}), json!({})),
    ] {
        feed(&store, job(name, annotations, labels), false);
    }
    assert_eq!(evidence(&store), [crash("marked"), crash("new-hook")].concat());
}

#[test]
fn a_job_that_gives_up_keeps_the_words_of_its_deleted_pod() {
    let store = Shared::new(&[target("Job", "", Expectation::Changes)]);
    let mut job = object("batch/v1", "Job", "chore-x7", None);
    feed(&store, [job.clone(), pod("chore-x7", false)], false);
    store.lock().remove("chore-x7-pod");
    job["status"] = json!({"conditions": [{"type": "Failed", "status": "True"}]});
    feed(&store, [job], false);
    assert_eq!(evidence(&store), crash("chore-x7"));
}
