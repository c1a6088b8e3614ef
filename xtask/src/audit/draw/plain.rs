//! Objects that run no pods: under a count, on node ports, or with a secret in them.

use serde_json::{Value, json};

use super::draft::{Draft, Stage, object};
use super::limits::quota;
use crate::audit::situation::{Provider, SECRET, Wait};

pub(super) fn counted(draft: &mut Draft) {
    let (kind, name) = draft.dice.pick(&[
        ("ConfigMap", "configmaps"),
        ("ConfigMap", "count/configmaps"),
        ("Secret", "secrets"),
        ("Service", "services"),
    ]);
    draft.note(format!("objects under a quota on {name}"));
    let one = |number: u64| {
        let fields = match kind {
            "Service" => json!({"spec": {"ports": [{"port": 80, "protocol": "TCP"}]}}),
            "Secret" => json!({"data": {"word": SECRET}}),
            _ => json!({"data": {"word": "plain", "empty": ""}}),
        };
        object(kind, &format!("item-{number}"), fields)
    };
    let (old, new) = (draft.dice.below(3), 1 + draft.dice.below(4));
    let is_adopted = draft.dice.one_in(3);
    let first = if is_adopted { 0 } else { draft.dice.below(old + 1) };
    for number in 0..old {
        match is_adopted {
            true => draft.leave_for_adoption(one(number)),
            false => drop(draft.declare(Stage::First, one(number), Wait::No)),
        }
    }
    for number in first..first + new {
        draft.declare(Stage::Planned, one(number), Wait::Yes);
    }
    // Helm's records are Secrets too.
    let records =
        if (draft.provider, kind) == (Provider::Chart, "Secret") { draft.dice.below(3) } else { 0 };
    let tight = quota(name, new + records + draft.dice.pick(&[0, 1, 1, 2]) - 1);
    match draft.dice.one_in(4) {
        true => draft.declare_support(None, Some(tight)),
        false => draft.situation.by_hand_then.push(tight),
    }
}

/// Two Services, which may want the same of the two ports from `port` on.
pub(super) fn node_ports(draft: &mut Draft, port: usize) {
    draft.note("node ports");
    let service = |name: &str, port: usize| {
        let ports = json!([{"port": 80, "protocol": "TCP", "nodePort": port}]);
        object("Service", name, json!({"spec": {"type": "NodePort", "ports": ports}}))
    };
    match draft.dice.below(4) {
        0 => draft.situation.by_hand_then.push(service("a", port)),
        1 => drop(draft.declare(Stage::Planned, service("a", port), Wait::Yes)),
        _ => {
            draft.declare(Stage::First, service("a", port), Wait::Yes);
            draft.declare(Stage::Planned, service("a", port), Wait::Yes);
        }
    }
    let second = service("b", port + draft.dice.pick(&[0, 1, 1]));
    draft.declare(Stage::Planned, second, Wait::Yes);
    if draft.dice.one_in(3) {
        draft.situation.by_hand_then.push(quota("services.nodeports", 1 + draft.dice.below(2)));
    }
}

/// A secret that a chart reshapes, or that someone has put into a live object.
pub(super) fn secrets(draft: &mut Draft) {
    draft.note("a planted secret");
    let settings = |data: Value| object("ConfigMap", "settings", json!({"data": data}));
    let login = |key: &str| object("Secret", "login", json!({"data": {key: SECRET}}));
    let forms = [
        json!({"colour": "red", "word": "{{ .Values.password | upper }}"}),
        json!({"colour": "red", "{{ .Values.password | trunc 9 | upper }}": "a"}),
        json!({"colour": "red", "word": "{{ .Values.password | b64enc }}"}),
    ];
    let is_reshaped = draft.provider == Provider::Chart && !draft.dice.one_in(3);
    let new = if is_reshaped { draft.dice.pick(&forms) } else { json!({"colour": "red"}) };
    draft.declare(Stage::First, settings(json!({"colour": "blue"})), Wait::No);
    draft.declare(Stage::Planned, settings(new), Wait::No);
    if is_reshaped || draft.provider != Provider::Chart {
        draft.declare(Stage::First, login("word"), Wait::No);
        draft.declare(Stage::Planned, login("phrase"), Wait::No);
    }
    if !is_reshaped {
        draft.situation.by_hand_then.push(settings(json!({"colour": SECRET})));
    }
}
