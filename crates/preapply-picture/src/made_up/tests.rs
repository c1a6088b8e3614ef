use preapply_core::unstable::MADE_UP;
use preapply_core::unstable::UNKNOWN;
use serde_json::json;

use super::*;
use crate::unknown_places::open_place;

fn object(kind: &str, name: &str) -> ObjectId {
    ObjectId::new("v1", kind, Some("team"), name)
}

fn reply(code: u16, body: Value) -> Reply {
    Reply { code, body, ..Reply::of_helm(&object("Service", "web"), "") }
}

fn invalid(messages: &[&str]) -> Reply {
    let causes =
        Value::from_iter(messages.iter().map(|it| json!({"field": "spec", "message": it})));
    let message = messages.join(", ");
    reply(422, json!({"kind": "Status", "message": message, "details": {"causes": causes}}))
}

fn both(trial: impl Fn(&str) -> Trial) -> Trial {
    let [first, second] = MADE_UP.map(trial);
    what_both_show(first, second)
}

fn answer(reply: impl Fn(&str) -> Reply) -> Option<Reply> {
    match both(|it| Tried::Replied(reply(it)).into()).result {
        Tried::Replied(reply) => Some(reply),
        _ => None,
    }
}

fn chart(objects: impl IntoIterator<Item = (ObjectId, Value, Reply)>) -> Trial {
    let (mut chart, mut rendering) = (ChartTrial::default(), Rendering::default());
    for (object, content, reply) in objects {
        rendering.objects.insert(object.clone(), content);
        chart.writes.push(ChartWrite { object, reply, stand_in: None });
    }
    Trial { chart: Some(ChartTrial { rendering: Some(rendering), ..chart }), ..Trial::default() }
}

#[test]
fn an_accepted_object_is_unknown_only_where_a_value_has_shaped_it() {
    let stored = |it: &str| {
        let uid = format!("uid-{it}");
        let metadata = json!({"uid": uid, "labels": {"of": uid}, "creationTimestamp": it});
        reply(201, json!({"metadata": metadata, "data": {"a": "b", "role": it}}))
    };
    let body = answer(stored).unwrap().body;
    assert_eq!(body["data"], json!({"a": "b", "role": UNKNOWN}));
    assert_eq!(open_place(&body), None);
    let open = open_place(&json!({"spec": {"ports": [{"port": UNKNOWN}]}}));
    assert_eq!(open.unwrap().to_string(), "spec.ports.port");
}

#[test]
fn a_made_up_value_is_never_the_ground_of_a_refusal() {
    assert!(answer(|it| invalid(&[&format!("Invalid value: \"{it}\": not an IP")])).is_none());
    for message in [
        "Invalid value: \"<secret contents redacted>\": not JSON",
        "Invalid value: \"string\": must be an ARN",
        "Forbidden: field is immutable",
    ] {
        assert!(answer(|_| invalid(&[message])).is_none(), "{message}");
    }
    let mut keyless = invalid(&["Required value"]);
    assert!(answer(|_| keyless.clone()).is_some());
    keyless.body["details"]["causes"][0]["field"] = "data[tls.crt]".into();
    assert!(answer(|_| keyless.clone()).is_none());
    let denied = json!({"message": "admission webhook \"arns\" denied the request"});
    assert!(answer(|_| reply(400, denied.clone())).is_none());
}

#[test]
fn a_fault_beside_a_made_up_value_stands() {
    let own = "Invalid value: \"Bad_Name\": not a label";
    let reply = answer(|it| invalid(&[&format!("Invalid value: \"{it}\": not an IP"), own]));
    assert_eq!(Vec::from_iter(reply.unwrap().causes()), [("spec", own)]);
}

#[test]
fn an_immutable_field_of_a_chart_stands_unless_a_value_may_be_what_changes_it() {
    let refusals = |spec: fn(&str) -> Value| {
        let refusal = invalid(&["Forbidden: updates to other fields are forbidden"]);
        let trial = both(|it| {
            chart([(object("StatefulSet", "db"), json!({"spec": spec(it)}), refusal.clone())])
        });
        (trial.chart.unwrap().writes.len(), matches!(trial.result, Tried::Not(_)))
    };
    assert_eq!(refusals(|_| json!({})), (1, false));
    assert_eq!(
        refusals(|it| json!({"template": {"metadata": {"annotations": {"a": it}}}})),
        (1, false)
    );
    assert_eq!(refusals(|it| json!({"serviceName": it})), (0, true));
}

#[test]
fn an_object_that_a_value_names_is_left_open() {
    let made = |name: &str| (object("ConfigMap", name), json!({}), reply(201, json!({})));
    let trial = both(|it| chart([made("plain"), made(it)]));
    assert!(matches!(trial.result, Tried::Not(reason) if reason.starts_with("which ConfigMap")));
    let ChartTrial { writes, rendering, .. } = trial.chart.unwrap();
    assert_eq!(Vec::from_iter(writes.iter().map(|it| &it.object.name)), ["plain"]);
    assert_eq!(
        Vec::from_iter(rendering.unwrap().objects.into_keys()),
        [object("ConfigMap", "plain")]
    );
}

#[test]
fn only_an_error_that_any_value_would_get_is_the_charts() {
    let stands = |error: &str| {
        let failure = Some(Reply::of_helm(&ObjectId::release("team", "app"), error));
        let chart = Some(ChartTrial { failure, ..ChartTrial::default() });
        both(|_| Trial { chart: chart.clone(), ..Trial::default() }).chart.is_some()
    };
    assert!(stands("parse error at (app/templates/a.yaml:1): unclosed action"));
    assert!(!stands("execution error at (app/templates/a.yaml:1:4): the role must be an ARN"));
    assert!(!stands("values don't meet the specifications of the schema(s)"));
}
