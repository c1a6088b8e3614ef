//! The report for programs. Its types are its own, so that no change elsewhere can alter the format.

use serde::Serialize;

use crate::report::Report;

/// The report of one run of preapply. Later releases may add fields, rules, statuses and outcomes.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Report"))]
struct Document<'a> {
    /// Always 1.
    format_version: u32,
    /// `ready`, `repairable`, `repaired`, `blocked` or `error`.
    outcome: String,
    /// Why the run could not finish.
    error: Option<&'a str>,
    /// What the last plan would do, without any repair that is still due.
    plan: Option<Plan>,
    /// A sentence for each write to the state, a cluster or a `.tf` file, in order.
    writes: &'a [String],
    /// The number of resource instances whose planned write the server judged.
    checked: usize,
    /// The planned writes that it did not judge.
    unchecked: Vec<Unchecked<'a>>,
    /// What the apply does to each object, deletes first.
    changes: Vec<Change<'a>>,
    /// Empty if nothing is wrong.
    findings: Vec<Finding<'a>>,
}

/// Terraform's own three numbers. A replacement is one to add and one to destroy.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Plan {
    /// Resource instances to add.
    add: usize,
    /// Resource instances to change in place.
    change: usize,
    /// Resource instances to destroy, deposed objects included.
    destroy: usize,
}

/// One thing that would make the apply fail or do harm.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Finding<'a> {
    /// The rule that found it.
    rule: &'a str,
    /// `repairable`, `repaired`, `blocked` or `warning`.
    status: String,
    /// The resource instance that it is about.
    address: Option<String>,
    /// The Kubernetes object that it is about.
    object: Option<Object<'a>>,
    /// Where the configuration declares the resource.
    location: Option<Location<'a>>,
    /// What is wrong.
    message: &'a str,
    /// The flag, command or edit that resolves it; or, once repaired, what was done.
    help: &'a str,
}

/// What the apply does to one object.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Change<'a> {
    /// The resource instance that does it.
    address: String,
    /// `create`, `update`, `replace` or `delete`.
    action: String,
    /// The object. Its kind is `Release` where the objects of a release are not known.
    object: Object<'a>,
    /// For an update, the fields that will differ from the live object, as far as they are known.
    fields: &'a [String],
    /// Whether the object's pods are replaced.
    restarts_pods: bool,
    /// With `--diff`, for an object of a release: lines of YAML, each after `+`, `-` or a space.
    diff: Option<&'a str>,
}

/// A planned write that the server did not judge.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Unchecked<'a> {
    /// The resource instance.
    address: String,
    /// Why its fate cannot be known before the apply.
    reason: &'a str,
}

/// One Kubernetes object.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ObjectId"))]
struct Object<'a> {
    /// The kind, such as `ServiceAccount`.
    kind: &'a str,
    /// The namespace, unless the kind is cluster-scoped.
    namespace: Option<&'a str>,
    /// The object's name.
    name: &'a str,
}

/// A line of the configuration.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Location<'a> {
    /// The file, relative to the root module, with forward slashes.
    file: &'a str,
    /// The line, counted from 1.
    line: usize,
}

impl<'a> From<&'a preapply_core::ObjectId> for Object<'a> {
    fn from(id: &'a preapply_core::ObjectId) -> Self {
        Self { kind: &id.kind, namespace: id.namespace.as_deref(), name: &id.name }
    }
}

impl<'a> From<&'a preapply_core::Change> for Change<'a> {
    fn from(change: &'a preapply_core::Change) -> Self {
        Self {
            address: change.address.to_string(),
            action: change.action.to_string(),
            object: (&change.object).into(),
            fields: &change.fields,
            restarts_pods: change.restarts_pods,
            diff: change.diff.as_deref(),
        }
    }
}

impl<'a> From<&'a preapply_core::Finding> for Finding<'a> {
    fn from(finding: &'a preapply_core::Finding) -> Self {
        Self {
            rule: finding.rule.id(),
            status: finding.status.to_string(),
            address: finding.address.as_ref().map(ToString::to_string),
            object: finding.object.as_ref().map(Into::into),
            location: finding
                .location
                .as_ref()
                .map(|at| Location { file: &at.file, line: at.line }),
            message: &finding.message,
            help: &finding.help,
        }
    }
}

impl Report {
    /// The report as JSON, with a final newline.
    pub fn to_json(&self) -> String {
        let json = pretty(&Document {
            format_version: 1,
            outcome: self.outcome().to_string(),
            error: self.error.as_deref(),
            plan: self.plan.map(|it| Plan { add: it.add, change: it.change, destroy: it.destroy }),
            writes: &self.writes,
            checked: self.checked,
            unchecked: self
                .unchecked
                .iter()
                .map(|it| Unchecked { address: it.address.to_string(), reason: &it.reason })
                .collect(),
            changes: self.changes.iter().map(Into::into).collect(),
            findings: self.findings.iter().map(Into::into).collect(),
        });
        // The same string to a parser, but no command to a GitHub runner that logs it.
        json.replace("##[", "##\\u005b")
    }

    /// The JSON Schema of [`to_json`](Self::to_json).
    #[cfg(feature = "schema")]
    pub fn json_schema() -> String {
        let generator =
            schemars::generate::SchemaSettings::default().for_serialize().into_generator();
        pretty(&generator.into_root_schema_for::<Document<'_>>())
    }
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("it has only strings for keys") + "\n"
}
