//! alekc/kubectl and gavinbunney/kubectl, whose attributes are the same.

use std::time::Duration;

use preapply_core::unstable::{
    Action, Config, Environment, Field, Goal, OnExisting, ProviderName, ProviderRef, Settings,
    Side, Step, Stored, Subject, differences, text,
};
use preapply_helm::unstable::{as_stored, documents};
use semver::Version;
use serde_json::{Map, Value, json};

use crate::block::{Block, DEFAULT_FILE, FILE_ARGUMENTS, Insecure};
use crate::parts::{Connects, DryRuns, Resends};
use crate::provider::Provider;
use crate::types::{
    BlockArguments, Caveat, Comparison, Context, Method, ProbeRequest, field, left_to_others,
};
use crate::waits::{Flaw, Wait, timeout};

pub(crate) struct Kubectl;

impl Provider for Kubectl {
    fn name(&self) -> ProviderName {
        ProviderName("kubectl")
    }

    fn newest_major(&self) -> u64 {
        2
    }

    fn has_type(&self, resource_type: &str) -> bool {
        resource_type == "kubectl_manifest"
    }

    fn subject(&self, _: &str, attributes: &Value, unknown: &Value) -> Subject {
        let read = |name| text(&attributes[name]).map(str::to_owned);
        Subject {
            api_version: read("api_version").unwrap_or_default(),
            kind: read("kind").unwrap_or_default(),
            name: read("name"),
            // Where the manifest gives none, the plan says unknown and the state null.
            namespace: read("namespace"),
            awaits_namespace: unknown["override_namespace"] == true,
            uid: read("live_uid"),
            on_existing: OnExisting::Overwrites,
            update_creates: true,
            is_kept: attributes["apply_only"] == true,
            ..Subject::default()
        }
    }

    fn comparison(&self) -> Comparison {
        Comparison {
            identity: &["/kind", "/namespace", "/name", "/live_uid"],
            is_adoptable: true,
            ..Comparison::default()
        }
    }

    fn name_paths(&self) -> &'static [&'static [&'static str]] {
        &[&["name"], &["namespace"]]
    }

    fn content(&self, step: &Step, _: &Config) -> Value {
        text(&step.change.after["yaml_body"])
            .and_then(|yaml| serde_saphyr::from_str(yaml).ok())
            .unwrap_or_default()
    }

    /// A plan marks the whole body as sensitive, and then prints it in `yaml_body_parsed`, without its
    /// `sensitive_fields` and a Secret's data.
    fn secrets(&self, step: &Step, side: Side) -> Vec<Value> {
        let (attributes, _) = step.change.on(side);
        let parsed = |name: &str| serde_saphyr::from_str::<Value>(text(&attributes[name])?).ok();
        let Some(body) = parsed("yaml_body") else { return vec![attributes["yaml_body"].clone()] };
        let hidden = differences(&parsed("yaml_body_parsed").unwrap_or_default(), &body);
        hidden.iter().map(|path| path.get(&body).clone()).collect()
    }

    fn unsent_input(&self, step: &Step, _: &Config) -> Option<Caveat> {
        let all: Vec<Value> = documents(text(&step.change.after["yaml_body"])?)?;
        let count = all.iter().filter(|it| it.is_object()).count();
        (count > 1).then(|| Caveat {
            what: format!(
                "Its yaml_body has {count} documents, and the provider sends \
                 only the first."
            ),
            help: "Give each document a resource of its own, with for_each over \
                   kubectl_file_documents."
                .into(),
        })
    }

    fn applies_server_side(&self, step: &Step) -> bool {
        step.change.after["server_side_apply"] == true
    }

    fn force_argument(&self, _: &Step) -> Option<&'static str> {
        Some("force_conflicts = true")
    }

    /// Up to 2.0, which covers gavinbunney's provider, it knows only Deployments.
    fn wait(&self, step: &Step, object: &Value, context: Context<'_>) -> Option<Wait> {
        let is_awaited = step.is_kind("Deployment")
            || (!context.is_below(2, 1)
                && (step.is_kind("DaemonSet") || step.is_kind("StatefulSet")));
        let (after, switch) = (&step.change.after, "set `wait_for_rollout = false`");
        let is_held = object["spec"]["updateStrategy"]["type"] == "OnDelete";
        let is_flawed = !context.is_below(2, 1) && context.is_below(2, 3);
        (is_awaited && after["wait_for_rollout"] == true).then(|| Wait {
            goal: if is_held { Goal::Accepted } else { Goal::RolledOut },
            flaw: is_flawed.then_some(Flaw::MissesFinishedRollout),
            timeout: match step.change.action {
                Action::Update if is_flawed => timeout(after, "update", 20),
                _ => timeout(after, "create", 10),
            },
            switch,
        })
    }

    fn delete_wait(&self, step: &Step, _: Context<'_>) -> Option<Duration> {
        (step.change.before["wait"] == true).then(|| timeout(&step.change.before, "delete", 20))
    }

    fn resends(&self) -> Option<&dyn Resends> {
        Some(self)
    }
}

impl Connects for Kubectl {
    fn settings(
        &self,
        _: &ProviderRef,
        arguments: &Map<String, Value>,
        _: Option<&Version>,
        environment: &Environment,
    ) -> Settings {
        let block = Block { arguments, environment };
        let files = block
            .path(&["KUBE_CONFIG", "KUBECONFIG", "KUBE_CONFIG_PATH"], DEFAULT_FILE)
            .or(block.paths())
            .or(block.paths_from_variable())
            .filter(|_| block.loads_config_file() && block.exec().is_none());
        block.settings(files, Insecure::MeansHttps)
    }

    fn block_arguments(&self) -> BlockArguments {
        BlockArguments { files: FILE_ARGUMENTS, nested: &["exec"], ..BlockArguments::default() }
    }

    fn probe(&self, _: Option<&Version>, _: &str) -> ProbeRequest {
        ProbeRequest {
            start: "load_config_file = true",
            data_type: "kubectl_server_version",
            ..ProbeRequest::default()
        }
    }
}

impl DryRuns for Kubectl {
    fn gate_block(&self, url: &str, _: &Map<String, Value>, _: Option<&Version>) -> Value {
        json!({"host": url, "load_config_file": false, "apply_retry_count": 0})
    }

    fn method(&self, _: &str) -> Option<Method> {
        Some(Method::LastWrite)
    }

    fn trial_attributes(&self, step: &Step, namespace: Option<&str>) -> Value {
        let mut attributes = step.change.after.clone();
        attributes["wait_for_rollout"] = false.into();
        attributes["wait_for"] = json!([]);
        if let Some(namespace) = namespace {
            attributes["override_namespace"] = namespace.into();
        }
        attributes
    }
}

impl Resends for Kubectl {
    /// The provider updates when this digest differs from that of the live object.
    fn resend(&self, step: &Step, config: &Config) -> Result<Vec<Field>, String> {
        if config.ignores(&step.address, &["yaml_body"]) {
            return Err(left_to_others("yaml_body"));
        }
        Ok(vec![field(&["attributes", "yaml_incluster"], Some(json!(Stored::DRIFT_MARK)))])
    }

    /// The provider stores the new body even when its update fails.
    fn believed_sent(&self, step: &Step) -> Option<Value> {
        let after = &step.change.after;
        let sends_all = after["server_side_apply"] != true && after["ignore_fields"][0].is_null();
        documents(text(&after["yaml_body"]).filter(|_| sends_all)?)?
            .into_iter()
            .next()
            .map(as_stored)
    }

    /// A changed `api_version` is all that forces the replacement, and an update writes the rest.
    fn version_change(&self, step: &Step) -> Option<Vec<Field>> {
        let version = field(&["attributes", "api_version"], Some(json!(step.subject.api_version)));
        (step.change.after["force_new"] != true).then(|| vec![version])
    }
}
