//! The writes of a plan, and how to put each to its provider.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{ResourceType, Role, plural};
use crate::model::{
    Action, Address, Config, ObjectId, Plan, Provider, ProviderRef, Redaction, Step, StoredState,
    Trial,
};
use crate::providers::{child, helm, provider_of, subjects, text};

pub(super) const MANIFEST: &str = "manifest";
/// The attribute in which a manifest's provider keeps the object, with the server's defaults.
pub const MANIFEST_RESULT: &str = "object";
/// Types whose destroy asks nothing of the server.
const LEAVE_NOTHING: [&str; 3] = [
    "kubernetes_certificate_signing_request",
    "kubernetes_certificate_signing_request_v1",
    "kubernetes_token_request_v1",
];

/// One resource instance that the apply creates, updates or destroys in a cluster.
#[derive(Clone)]
pub struct Write {
    /// The instance.
    pub address: Address,
    /// The provider block that it uses.
    pub provider: ProviderRef,
    /// What happens to it.
    pub step: Arc<Step>,
    /// How its provider writes.
    pub style: Style,
    /// The object that it writes, or else destroys, if the plan names it.
    pub object: Option<ObjectId>,
    /// The instance's block.
    pub(crate) block: Address,
    /// The object that it destroys, alone or for a replacement.
    old: Option<ObjectId>,
    /// The object's kind, even if its name is unknown. It is empty if that is too.
    pub(crate) kind: String,
}

/// How a resource's provider writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// It builds a whole object from typed attributes.
    Typed,
    /// It applies a manifest, and Terraform holds the result to the plan.
    Manifest,
    /// It reads an object that is not its own, and sets some fields.
    Patch,
    /// It has Helm install or upgrade a chart.
    Release,
    /// It does what `kubectl apply` does.
    Kubectl,
    /// In a way that no dry run covers.
    Unsupported,
}

/// The provider block that leads to the server at `url`, and to nothing else.
pub fn provider_arguments(url: &str) -> Value {
    json!({"host": url, "load_config_file": false})
}

impl Write {
    /// Those of `plan`.
    pub fn all(plan: &Plan, state: &StoredState, config: &Config) -> Vec<Self> {
        let write = |(address, step): (&Address, &Arc<Step>)| {
            let name = address.resource_type();
            let owner = provider_of(name);
            let is_ours = owner.is_some() || name.starts_with("kubernetes_");
            let writes = match step.action {
                Action::Delete => !LEAVE_NOTHING.contains(&name),
                action => action.creates() || action == Action::Update,
            };
            if address.is_data() || !is_ours || !writes {
                return None;
            }
            let new = subjects(address, &step.after, &step.unknown).pop();
            let old = subjects(address, &step.before, &Value::Null).pop();
            if step.action == Action::Delete && old.as_ref().is_some_and(|it| it.is_kept) {
                return None;
            }
            let declared = config.resource(address).map(|block| &block.provider);
            let provider =
                state.provider(address).filter(|_| step.action == Action::Delete).or(declared);
            let typed = ResourceType::parse(name);
            let style = match typed.map(ResourceType::role) {
                _ if owner.is_none() || provider.is_none() => Style::Unsupported,
                _ if owner == Some(Provider::Helm) => Style::Release,
                _ if owner == Some(Provider::Kubectl) => Style::Kubectl,
                Some(Role::Manifest) => Style::Manifest,
                _ if new.iter().chain(&old).any(|subject| subject.is_patched) => Style::Patch,
                _ => Style::Typed,
            };
            let new = new.map(|it| it.object).or_else(|| endpoint_slice(name, &step.after));
            let old = old.map(|it| it.object).or_else(|| endpoint_slice(name, &step.before));
            let object = if step.action == Action::Delete { old.clone() } else { new };
            let kind = object.as_ref().map(|object| &*object.kind);
            let kind = kind.or(step.after[MANIFEST]["kind"].as_str());
            Some(Self {
                address: address.clone(),
                block: address.block(),
                provider: provider.cloned().unwrap_or_default(),
                step: Arc::clone(step),
                style,
                kind: kind.or(typed.map(ResourceType::kind)).unwrap_or_default().to_owned(),
                old: old.filter(|_| step.action.destroys()),
                object,
            })
        };
        plan.steps().filter_map(write).collect()
    }

    /// All the values that a release's configuration gives, as one text.
    pub fn configured_values(&self) -> String {
        ["values", "set", "set_list"].map(|name| self.step.after[name].to_string()).concat()
    }

    /// The write of one `object` of this release's chart.
    pub(crate) fn part(&self, object: &ObjectId) -> Self {
        let (kind, object) = (object.kind.clone(), Some(object.clone()));
        Self { style: Style::Manifest, kind, object, old: None, ..self.clone() }
    }

    /// This create as it will be planned once an entry with `before` is in state, if it still writes.
    pub fn into_update_of(self, before: &Value) -> Option<Self> {
        let after = completed(&self.step.after, &self.step.unknown, before);
        let step = (!is_same(before, &after)).then(|| Step {
            action: Action::Update,
            before: before.clone(),
            after,
            unknown: Value::Null,
            ..Step::clone(&self.step)
        });
        Some(Self { step: step?.into(), old: None, ..self })
    }

    /// The planned attributes, with no wait in them, and in `namespace` if that is given.
    pub fn attributes(&self, namespace: Option<&str>) -> Value {
        let mut attributes = self.step.after.clone();
        if self.style == Style::Manifest {
            attributes["wait"] = json!([]);
            attributes["wait_for"] = Value::Null;
            attributes[MANIFEST_RESULT] = Value::Null;
        } else if self.style == Style::Release {
            helm::make_harmless(&mut attributes);
        } else if self.style == Style::Kubectl {
            attributes["wait_for_rollout"] = false.into();
            attributes["wait_for"] = json!([]);
            if let Some(namespace) = namespace {
                attributes["override_namespace"] = namespace.into();
            }
        }
        let mut metadata = ["/metadata/0", "/manifest/metadata"].into_iter();
        if let Some(namespace) = namespace
            && let Some(at) =
                metadata.find(|at| attributes.pointer(at).is_some_and(Value::is_object))
            && let Some(metadata) = attributes.pointer_mut(at)
        {
            metadata["namespace"] = namespace.into();
        }
        attributes
    }

    /// What the plan marks as unknown, less what the provider works out from a manifest.
    pub fn unknown(&self) -> Value {
        let mut unknown = self.step.unknown.clone();
        if let Some(marks) = unknown.as_object_mut().filter(|_| self.style == Style::Manifest) {
            marks.remove(MANIFEST_RESULT);
        }
        unknown
    }

    /// This create as if its namespace were known, if it is not.
    pub fn with_any_namespace(&self) -> Option<Self> {
        let mut step = Step::clone(&self.step);
        let mark = step.unknown.pointer_mut("/metadata/0/namespace")?.take();
        let is_homeless = mark == true && self.style == Style::Typed && step.action.creates();
        is_homeless.then(|| Self { step: step.into(), ..self.clone() })
    }

    /// Those of `paths` at which the configuration writes something.
    pub fn configured<'p>(
        &self,
        config: &Config,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> Vec<String> {
        let block = config.resource(&self.address).filter(|_| config.unread.is_empty());
        let is_written = |path: &&str| {
            let mut outer = path.match_indices('.').map(|(at, _)| &path[..at]);
            block.is_none_or(|block| {
                block.arguments.contains(*path)
                    || block.dynamic_blocks.contains(*path)
                    || outer.any(|outer| block.arguments.contains(outer))
            })
        };
        paths.into_iter().filter(is_written).map(Into::into).collect()
    }

    /// The verb that the destroy needs, and its object.
    pub fn removal(&self) -> Option<(&'static str, &ObjectId)> {
        Some((if self.style == Style::Patch { "patch" } else { "delete" }, self.old.as_ref()?))
    }

    /// Whether the new object has the name of the one that it replaces.
    pub fn keeps_name(&self) -> bool {
        self.old.is_some() && self.old == self.object
    }

    pub(crate) fn namespace(&self) -> Option<&str> {
        self.object.as_ref()?.namespace.as_deref()
    }

    /// Whether its kind may come from a CRD, and so mean anything to an operator or a webhook.
    pub(crate) fn is_custom(&self) -> bool {
        let is_listed = |object: &ObjectId| object.group().is_empty() || plural(object).is_some();
        self.style != Style::Typed && !self.object.as_ref().is_some_and(is_listed)
    }

    /// The type for the same kind under the newest other API version.
    pub(crate) fn successor(&self) -> Option<String> {
        let own = ResourceType::parse(self.address.resource_type())?;
        let differs = |twin: &String| {
            ResourceType::parse(twin).is_some_and(|twin| !twin.shares_implementation(own))
        };
        own.twins().filter(differs).last()
    }

    /// The argument that makes its apply take fields from other managers.
    pub(crate) fn force_argument(&self) -> &'static str {
        match self.style {
            Style::Manifest => "field_manager { force_conflicts = true }",
            Style::Kubectl => "force_conflicts = true",
            _ => "force = true",
        }
    }

    /// Hides its sensitive values. All that a Secret holds is one, marked or not.
    pub(crate) fn redaction(&self, trial: &Trial) -> Redaction {
        let (mut redaction, step) = (Redaction::default(), &self.step);
        // There the whole body is marked, and the trial has the values within it.
        if self.style != Style::Kubectl {
            redaction.add_marked(&step.before, &step.before_sensitive);
            redaction.add_marked(&step.after, &step.after_sensitive);
        }
        trial.secrets.iter().for_each(|secret| redaction.add(secret));
        if self.kind == "Secret" {
            let roots =
                [&step.before, &step.after].map(|it| [it, &it[MANIFEST], &it[MANIFEST_RESULT]]);
            for root in roots.into_iter().flatten() {
                ["data", "binary_data", "stringData"]
                    .iter()
                    .for_each(|at| redaction.add(&root[at]));
            }
        }
        redaction
    }
}

/// The one type that holds a whole object, and is not among those that can be adopted.
fn endpoint_slice(resource_type: &str, attributes: &Value) -> Option<ObjectId> {
    let field = |name| text(child(&attributes["metadata"], name));
    let (namespace, name) = (field("namespace")?, field("name")?);
    (resource_type == "kubernetes_endpoint_slice_v1")
        .then(|| ObjectId::new("discovery.k8s.io/v1", "EndpointSlice", Some(namespace), name))
}

/// `after`, with what is `unknown` taken from `before`.
fn completed(after: &Value, unknown: &Value, before: &Value) -> Value {
    let mut after = after.clone();
    match (unknown, &mut after) {
        (Value::Bool(true), _) => return before.clone(),
        (Value::Object(marks), Value::Object(fields)) => {
            for (key, mark) in marks {
                let field = fields.entry(key).or_insert(Value::Null);
                *field = completed(field, mark, &before[key]);
            }
        }
        (_, Value::Array(items)) => {
            for (at, item) in items.iter_mut().enumerate() {
                *item = completed(item, &unknown[at], &before[at]);
            }
        }
        _ => {}
    }
    after
}

/// The provider does not tell empty from unset.
fn is_same(a: &Value, b: &Value) -> bool {
    let is_empty = |it: &Value| [json!(null), json!(""), json!([]), json!({})].contains(it);
    match (a, b) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.keys().chain(theirs.keys()).all(|key| is_same(&a[key], &b[key]))
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            ours.iter().zip(theirs).all(|(a, b)| is_same(a, b))
        }
        _ => a == b || (is_empty(a) && is_empty(b)),
    }
}
