use preapply_core::ObjectId;
use preapply_gate::unstable::{Exchange, Script};
use preapply_helm::unstable::ownership_marks;
use serde_json::{Value, json};

use super::coming_kinds::widgets;
use super::exchanges::{exchange, read};
use crate::helm_script::{HelmScript, Pretence};

const NEW_CRD: &str = "POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn script(pretence: Pretence) -> HelmScript {
    HelmScript::new(ObjectId::release("team", "app"), pretence)
}

/// What Helm hears, if that is not what the server said.
fn told(script: &HelmScript, exchange: Exchange) -> Option<(u16, Value)> {
    let (code, body) = script.respond(&exchange)?;
    Some((code.as_u16(), serde_json::from_slice(&body).unwrap()))
}

fn code(script: &HelmScript, exchange: Exchange) -> Option<u16> {
    told(script, exchange).map(|(code, _)| code)
}

fn write(request: &str, sent: &Value, status: u16) -> Exchange {
    exchange(request, sent, status, &json!({}))
}

fn record(release: &str) -> Value {
    let (name, labels) =
        (format!("sh.helm.release.v1.{release}.v1"), json!({"owner": "helm", "name": release}));
    json!({"metadata": {"name": name, "namespace": "team", "labels": labels}})
}

fn map(name: &str, owner: Option<&str>) -> Value {
    let mut metadata =
        owner.map_or(json!({}), |it| ownership_marks(&ObjectId::release("team", it)));
    (metadata["name"], metadata["namespace"]) = (name.into(), "team".into());
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
}

#[test]
fn helm_hears_that_a_refused_create_took_effect_and_the_log_has_the_truth() {
    let (script, sent) = (script(Pretence::default()), map("a", None));
    assert_eq!(told(&script, write("POST configmaps", &sent, 422)), Some((200, sent.clone())));
    assert_eq!(told(&script, write("POST configmaps", &sent, 201)), None);
    assert_eq!(told(&script, write("PATCH configmaps/a", &sent, 403)), None);
    assert_eq!(told(&script, write("DELETE configmaps/a", &Value::Null, 405)), None);
    let status = |(it, _): (Exchange, bool)| it.outcome.ok().unwrap().status.as_u16();
    assert_eq!(Vec::from_iter(script.take_log().writes.into_iter().map(status)), [422, 201, 403]);
}

#[test]
fn an_update_of_the_record_is_logged_only_if_it_is_forbidden() {
    for plural in ["secrets", "configmaps"] {
        let (script, update) = (script(Pretence::default()), format!("PUT {plural}/record"));
        for (request, status) in [(&format!("POST {plural}"), 201), (&update, 404), (&update, 403)]
        {
            told(&script, write(request, &record("app"), status));
        }
        let log = script.take_log();
        let logged = log.writes.iter().map(|(it, is_record)| (it.method.as_str(), *is_record));
        assert_eq!(Vec::from_iter(logged), [("POST", true), ("PUT", true)]);
        assert!(log.has_record);
    }
}

#[test]
fn a_run_that_only_renders_ends_at_the_record_and_not_at_a_mention_of_one() {
    let script = script(Pretence { refuses_record: true, ..Pretence::default() });
    let mention = json!({"data": {"notes": format!("{:200}sh.helm.release.v1.app.v1", "")}});
    assert_eq!(code(&script, write("POST configmaps", &mention, 201)), None);
    assert_eq!(code(&script, write("POST secrets", &record("app"), 201)), Some(403));
}

#[test]
fn only_an_absent_crd_from_before_the_record_is_new_and_helm_does_not_wait_for_it() {
    let (script, other) =
        (script(Pretence::default()), json!({"kind": "CustomResourceDefinition"}));
    assert_eq!(code(&script, write(NEW_CRD, &widgets(), 201)), Some(409));
    assert_eq!(code(&script, write(NEW_CRD, &other, 409)), Some(409));
    told(&script, write("POST secrets", &record("app"), 201));
    assert_eq!(code(&script, write(NEW_CRD, &other, 201)), None);
    assert_eq!(script.take_log().new_definitions(), [widgets()]);
}

#[test]
fn the_kinds_of_new_crds_are_served() {
    let unserved = || read("/apis/example.com/v1", 404, &json!({}));
    let coming = script(Pretence { definitions: vec![widgets()], ..Pretence::default() });
    let (code, body) = told(&coming, unserved()).unwrap();
    assert_eq!((code, &body["resources"][0]["kind"]), (200, &json!("Widget")));
    assert_eq!(told(&script(Pretence::default()), unserved()), None);
}

#[test]
fn foreign_objects_pass_for_its_own_from_the_given_read_until_the_record() {
    let script = script(Pretence { owns_from: Some(2), ..Pretence::default() });
    let find =
        |name, owner| told(&script, read(&format!("configmaps/{name}"), 200, &map(name, owner)));
    assert_eq!(find("looked-up", None), None);
    assert_eq!(find("bare", None), Some((200, map("bare", Some("app")))));
    assert_eq!(find("theirs", Some("other")), Some((200, map("theirs", Some("app")))));
    assert_eq!(find("own", Some("app")), None);
    told(&script, write("POST secrets", &record("app"), 201));
    assert_eq!(find("late", None), None);
    let foreign = script.take_log().foreign_objects.into_iter().map(|(it, _)| it.name);
    assert_eq!(Vec::from_iter(foreign), ["bare", "theirs"]);
}

#[test]
fn a_forbidden_read_is_logged_and_absent_only_on_request() {
    for (forbidden_is_absent, heard) in [(false, None), (true, Some(404))] {
        let script = script(Pretence { forbidden_is_absent, ..Pretence::default() });
        assert_eq!(code(&script, read("configmaps/a", 403, &json!({}))), heard);
        assert_eq!(script.take_log().forbidden_reads.len(), 1);
    }
}

#[test]
fn after_an_uninstall_only_what_is_kept_or_anothers_is_left() {
    let uninstalled = script(Pretence { is_uninstalled: true, ..Pretence::default() });
    let mut kept = map("a", Some("app"));
    kept["metadata"]["annotations"]["helm.sh/resource-policy"] = "keep".into();
    for (live, heard) in
        [(map("a", Some("app")), Some(404)), (map("a", Some("other")), None), (kept, None)]
    {
        assert_eq!(code(&uninstalled, read("configmaps/a", 200, &live)), heard, "{live}");
    }
    let records = || read("secrets", 200, &json!({"items": [record("app"), record("other")]}));
    assert_eq!(told(&uninstalled, records()), Some((200, json!({"items": [record("other")]}))));
    assert_eq!(told(&script(Pretence::default()), records()), None);
}

#[test]
fn a_secret_that_is_read_before_the_record_was_looked_up() {
    let script = script(Pretence::default());
    told(&script, read("secrets/a", 200, &json!({"data": {"k": "early"}})));
    told(&script, write("POST secrets", &record("app"), 201));
    told(&script, read("secrets/b", 200, &json!({"data": {"k": "late"}})));
    let log = script.take_log();
    assert_eq!(log.looked_up, ["early"]);
    assert_eq!(log.secrets, ["early", "late"]);
}
