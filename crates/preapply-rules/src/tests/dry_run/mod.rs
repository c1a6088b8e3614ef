//! The rules that read the dry run. The server's words are those of Kubernetes 1.34.

mod charts;
mod controller_conflict;
mod custom_objects;
mod earlier_changes;
mod field_conflict;
mod inconsistent_result;
mod left_behind;
mod missing_dependency;
mod provider_faults;
mod rollouts;
mod stale_crd;
mod unhealthy;
mod verdicts;
mod would_hang;

use super::prelude::*;
use crate::rules::foretell;

const SERVICE: &str = "kubernetes_service_v1.s";
const POD: &str = "kubernetes_pod_v1.p";
const UPDATE: Action = Action::Update;

/// A reply about `plural` in the namespace `team`.
fn reply(verb: &'static str, plural: &str, code: u16, body: Value) -> Reply {
    let (group, version, plural) = (String::new(), "v1".into(), plural.into());
    let operation = Operation { namespace: Some("team".into()), group, version, plural, verb };
    Reply { operation, code, body, warnings: Vec::new() }
}

fn status(plural: &str, code: u16, message: &str) -> Reply {
    let details = json!({"name": "x", "kind": plural});
    let reason = if message.contains("already exists") { "AlreadyExists" } else { "" };
    let body = json!({"kind": "Status", "message": message, "reason": reason, "details": details});
    reply("create", plural, code, body)
}

fn refusal(plural: &str, code: u16, message: &str) -> Trial {
    Tried::Replied(status(plural, code, message)).into()
}

fn no_namespace(stand_in: Reply) -> Trial {
    let body = json!({"details": {"name": "team", "kind": "namespaces"}});
    let absent = Tried::Replied(reply("create", "services", 404, body));
    Trial { stand_in: Some(stand_in), ..absent.into() }
}

impl Scene {
    /// What is reported if the write to `at` goes as `trial` says, and all others pass: each
    /// finding's rule, status and text, or else `unchecked` and the reason, or else `checked`.
    fn foretold(&self, at: &str, trial: Trial) -> String {
        let (proposals, coverage) = self.clone().tried(at, trial).foreseen();
        let findings = proposals.iter().map(|Proposal { finding, .. }| {
            assert!(finding.address.is_some());
            format!("{} {}: {} {}", finding.rule, finding.status, finding.message, finding.help)
        });
        let unchecked = coverage.unchecked.iter().map(|it| format!("unchecked: {}", it.reason));
        findings.chain(unchecked).next().unwrap_or("checked: ".into())
    }

    #[track_caller]
    fn foretells(&self, at: &str, trial: Trial, outcome: &str, words: &str) {
        let said = self.foretold(at, trial);
        assert!(said.starts_with(&format!("{outcome}: ")) && said.contains(words), "{said}");
    }
}

/// The server would store `object`.
fn storing(object: Value) -> Trial {
    Tried::Replied(reply("create", "others", 201, object)).into()
}

/// `object` as a manifest, with `fields` besides its name.
fn whole(object: &ObjectId, fields: Value) -> Value {
    let metadata = json!({"name": object.name, "namespace": object.namespace});
    json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": metadata})
        .with(fields)
}

fn validator() -> ObjectId {
    ObjectId::new(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        None,
        "guard",
    )
}

/// The fields of a [`validator`] that asks the Service `guard` about each new ConfigMap.
fn guarding(patch: Value) -> Value {
    let webhook = json!({
        "name": "guard.example.com",
        "clientConfig": {"service": {"namespace": "team", "name": "guard"}},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "resources": ["configmaps"]}],
    });
    json!({"webhooks": [webhook.with(patch)]})
}
