//! What a rollout meets: a quota, a limit range, Pod Security, nodes, or an object that it needs.

use serde_json::{Value, json};

use super::draft::{Draft, Stage, cpu, object};
use super::limits::{WIDGET, limit_range, near_need, quota};
use super::rollout::Rollouts;
use super::workload::Workload;
use crate::audit::situation::{NAMESPACE, Provider, SECRET, Wait};

const LEVELS: [&str; 3] = ["privileged", "baseline", "restricted"];

pub(super) fn draw(rollouts: Rollouts, draft: &mut Draft) {
    match draft.dice.below(20) {
        0..=8 => under_quota(draft, &rollouts),
        9..=11 => in_limit_range(draft, &rollouts),
        12 | 13 => under_pod_security(draft),
        14..=16 => on_own_nodes(draft, &rollouts),
        17 | 18 => with_need(draft),
        _ => {}
    }
}

fn under_quota(draft: &mut Draft, all: &Rollouts) {
    let has_claims = all.new.iter().any(Workload::has_claims);
    let name = draft.dice.weighted(&[
        (6, "requests.cpu"),
        (1, "cpu"),
        (2, "limits.cpu"),
        (4, "pods"),
        (1, "requests.lab.test/widget"),
        (1, "limits.lab.test/widget"),
        (4 * u64::from(has_claims), "persistentvolumeclaims"),
    ]);
    draft.note(format!("a quota on {name}"));
    let counts_cpu = name.ends_with("cpu");
    let mut amount =
        near_need(&mut draft.dice, all, if counts_cpu { Workload::pod_request } else { |_| 1 });
    if name == "limits.cpu" && !draft.dice.one_in(6) {
        edit_containers(draft, |it| {
            it["resources"]["limits"] = it["resources"]["requests"].clone()
        });
    } else if name.ends_with(WIDGET) {
        edit_pods(draft, |_, pod| {
            for which in ["requests", "limits"] {
                pod["containers"][0]["resources"][which][WIDGET] = json!("1");
            }
        });
    }
    if draft.dice.one_in(4) {
        amount += add_neighbour(draft) * if counts_cpu { 100 } else { 1 };
    }
    let mut new = quota(name, amount);
    if ["pods", "requests.cpu"].contains(&name) && draft.dice.one_in(8) {
        new["spec"]["scopes"] =
            json!([draft.dice.pick(&["NotTerminating", "Terminating", "NotBestEffort"])]);
    }
    let with_room = |amount| {
        let mut roomy = new.clone();
        roomy["spec"]["hard"] = quota(name, amount)["spec"]["hard"].take();
        roomy
    };
    let (old, raised) = (with_room(50_000), with_room(60_000));
    match draft.dice.below(10) {
        0 | 1 => draft.declare_support(None, Some(new)),
        2 => draft.declare_support(Some(old), Some(new)),
        3 => {
            let raised = draft.dice.one_in(2).then_some(raised);
            draft.declare_support(Some(old), raised);
            draft.situation.by_hand_then.push(new);
        }
        _ => draft.situation.by_hand_then.push(new),
    }
}

/// Someone else's pod of 100m, which lasts or ends during the apply. Returns how many last.
fn add_neighbour(draft: &mut Draft) -> u64 {
    let size = json!({"cpu": "100m", WIDGET: "1"});
    let mut container = json!({"name": "main", "image": "other:1", "resources": {"limits": size}});
    if draft.dice.one_in(2) {
        let pod = object("Pod", "other", json!({"spec": {"containers": [container]}}));
        draft.situation.by_hand_then.push(pod);
        return 1;
    }
    draft.note("a Job that will end");
    container["envFrom"] = json!([{"configMapRef": {"name": "go"}}]);
    let template = json!({"spec": {"restartPolicy": "Never", "containers": [container]}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "other"}, "spec": {"template": template}});
    draft.situation.by_hand_then.push(job);
    draft.situation.by_hand_during_apply.push(object("ConfigMap", "go", json!({})));
    0
}

fn in_limit_range(draft: &mut Draft, all: &Rollouts) {
    draft.note("a limit range");
    let request = all.new.first().map_or(100, |it| it.request);
    let new = limit_range(&mut draft.dice, request);
    let is_unstated = draft.dice.one_in(2);
    if is_unstated {
        edit_containers(draft, |it| drop(it.as_object_mut().map(|it| it.remove("resources"))));
    }
    let amount = near_need(&mut draft.dice, all, Workload::pod_request);
    let tight = (is_unstated && draft.dice.one_in(2)).then(|| quota("requests.cpu", amount));
    if is_all_new(draft) && draft.dice.one_in(2) {
        draft.note("placed by id in a new namespace");
        tight.into_iter().for_each(|it| draft.declare_support(None, Some(it)));
        let others = draft.situation.planned.len();
        let range = draft.declare_with(Provider::Typed, Stage::Planned, new, Wait::No);
        range.is_placed_by_id = true;
        let name = range.name.clone();
        draft.situation.planned[..others]
            .iter_mut()
            .for_each(|it| it.depends_on.push(name.clone()));
        draft.declare_with(Provider::Typed, Stage::Planned, namespace(LEVELS[0]), Wait::No);
        return;
    }
    let size = json!({"cpu": "2"});
    let roomy = json!({"type": "Container", "max": size, "default": size, "defaultRequest": {"cpu": cpu(request)}});
    let old = object("LimitRange", "sizes", json!({"spec": {"limits": [roomy]}}));
    match draft.dice.below(6) {
        0 => draft.declare_support(None, Some(new)),
        1 | 2 => draft.declare_support(Some(old), Some(new)),
        3 => draft.declare_support(Some(old), None),
        _ => draft.situation.by_hand_then.push(new),
    }
    draft.situation.by_hand_then.extend(tight);
}

fn under_pod_security(draft: &mut Draft) {
    let level = draft.dice.pick(&LEVELS[1..]);
    draft.note(format!("Pod Security {level}"));
    let [old, new] = [(); 2].map(|()| draft.dice.pick(&LEVELS));
    let new = if draft.dice.one_in(2) { old } else { new };
    edit_pods(draft, |stage, pod| {
        let context = match if stage == Stage::Planned { new } else { old } {
            "privileged" => json!({"capabilities": {"add": ["SYS_ADMIN"]}}),
            "baseline" => return,
            _ => {
                json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
            }
        };
        containers(pod).for_each(|it| it["securityContext"] = context.clone());
    });
    if draft.dice.one_in(3) {
        draft.situation.by_hand_then.push(namespace(level));
        return;
    }
    draft.note("set by the same apply");
    let stages = if is_all_new(draft) { 0 } else { draft.situation.earlier.len().max(1) };
    for stage in [Stage::First, Stage::Second].into_iter().take(stages) {
        draft.declare_with(Provider::Typed, stage, namespace(LEVELS[0]), Wait::No);
    }
    draft.declare_with(Provider::Typed, Stage::Planned, namespace(level), Wait::No);
    draft.situation.evicts = true;
}

fn on_own_nodes(draft: &mut Draft, all: &Rollouts) {
    draft.note("its own nodes");
    let count = 1 + draft.dice.below(3);
    let largest = all.old.iter().map(Workload::pod_request).max().unwrap_or(50);
    let size = near_need(&mut draft.dice, all, Workload::pod_request).div_ceil(count).max(largest);
    // Nothing would lift a taint here, as something does for the pods of other kinds.
    let is_daemon = all.new.len() == 1 && all.new[0].kind == "DaemonSet";
    let taint =
        if is_daemon { "node.cloudprovider.kubernetes.io/uninitialized" } else { "reserved" };
    if is_daemon {
        draft.situation.by_hand_then.push(quota("pods", 1 + draft.dice.below(count)));
    }
    for number in 0..count {
        let mut taints = vec![json!({"key": "pool", "value": NAMESPACE, "effect": "NoSchedule"})];
        if number > 0 && draft.dice.one_in(if is_daemon { 2 } else { 4 }) {
            taints.push(json!({"key": taint, "effect": "NoSchedule"}));
        }
        let node = json!({
            "metadata": {"labels": {"pool": NAMESPACE}}, "spec": {"taints": taints},
            "status": {"allocatable": {"cpu": cpu(size), "memory": "8Gi", "pods": "110"}},
        });
        draft.situation.by_hand_first.push(object("Node", &format!("{NAMESPACE}-{number}"), node));
    }
    let slip = draft.dice.below(10);
    edit_pods(draft, |stage, pod| {
        let slips = |number| stage == Stage::Planned && slip == number;
        pod["nodeSelector"] = json!({"pool": if slips(0) { "none" } else { NAMESPACE }});
        if !slips(1) {
            pod["tolerations"] = json!([{"key": "pool", "operator": "Exists"}]);
        }
    });
}

/// The pods need a Secret, a ConfigMap or an account, which is there, comes, goes or never was.
fn with_need(draft: &mut Draft) {
    let kind = draft.dice.pick(&["Secret", "Secret", "ConfigMap", "ServiceAccount"]);
    let needed = |name: &str, key: &str| match kind {
        "Secret" => object(kind, name, json!({"data": {key: SECRET}})),
        "ConfigMap" => object(kind, name, json!({"data": {key: "plain"}})),
        _ => object(kind, name, json!({})),
    };
    let (old, fate) = (needed("login", "word"), draft.dice.below(7));
    let (is_optional, moves_off) = (draft.dice.one_in(5), fate == 0 && draft.dice.one_in(2));
    let form = draft.dice.below(3);
    draft.note(format!("needs a {kind}"));
    // What the old pods never had, they did not need.
    let is_new_need = fate >= 4;
    edit_pods(draft, |stage, pod| {
        let name = if stage == Stage::Planned && moves_off { "sign-in" } else { "login" };
        let field = if kind == "Secret" { "secret" } else { "configMap" };
        let mut reference = json!({"name": name, "optional": is_optional});
        match form {
            _ if is_new_need && stage != Stage::Planned => {}
            _ if kind == "ServiceAccount" => pod["serviceAccountName"] = json!(name),
            0 => pod["containers"][0]["envFrom"] = json!([{format!("{field}Ref"): reference}]),
            1 => {
                reference["key"] = json!("word");
                pod["containers"][0]["env"] =
                    json!([{"name": "WORD", "valueFrom": {format!("{field}KeyRef"): reference}}]);
            }
            _ => {
                let key = if kind == "Secret" { "secretName" } else { "name" };
                pod["volumes"] =
                    json!([{"name": "login", field: {key: name, "optional": is_optional}}]);
                pod["containers"][0]["volumeMounts"] =
                    json!([{"name": "login", "mountPath": "/login"}]);
            }
        }
    });
    draft.situation.evicts = !is_new_need;
    match fate {
        0 => draft.declare_support(Some(old), Some(needed("sign-in", "word"))),
        1 => draft.declare_support(Some(old), None),
        2 => draft.declare_support(Some(old), Some(needed("login", "phrase"))),
        3 => draft.declare_support(Some(old.clone()), Some(old)),
        4 => draft.declare_support(None, Some(old)),
        5 => {
            draft.situation.by_hand_then.push(needed("login", draft.dice.pick(&["word", "phrase"])))
        }
        _ => {}
    }
}

fn namespace(level: &str) -> Value {
    let labels = json!({"pod-security.kubernetes.io/enforce": level});
    object("Namespace", NAMESPACE, json!({"metadata": {"labels": labels}}))
}

fn is_all_new(draft: &Draft) -> bool {
    draft.situation.earlier.is_empty() && draft.situation.by_hand_then.is_empty()
}

/// Edits the pod spec of each workload that has been drawn so far.
fn edit_pods(draft: &mut Draft, edit: impl Fn(Stage, &mut Value)) {
    let situation = &mut draft.situation;
    let earlier = situation.earlier.iter_mut().flatten().flat_map(|it| &mut it.objects);
    let old = earlier.chain(&mut situation.by_hand_then).map(|it| (Stage::First, it));
    let new = situation.planned.iter_mut().flat_map(|it| &mut it.objects);
    for (stage, object) in old.chain(new.map(|it| (Stage::Planned, it))) {
        if let Some(pod) = object.pointer_mut("/spec/template/spec") {
            edit(stage, pod);
        }
    }
}

fn edit_containers(draft: &mut Draft, edit: fn(&mut Value)) {
    edit_pods(draft, |_, pod| containers(pod).for_each(edit));
}

fn containers(pod: &mut Value) -> impl Iterator<Item = &mut Value> {
    let lists = pod.as_object_mut().into_iter().flatten();
    lists
        .filter(|(key, _)| key.ends_with("ontainers"))
        .filter_map(|(_, it)| it.as_array_mut())
        .flatten()
}
