//! The report for programs. Its types are its own, so that no change elsewhere can alter the format.

use preapply_core::unstable::is_unprintable;
use serde::Serialize;

use crate::inert::LOG_COMMAND;
use crate::report::Report;

/// The report of one run of preapply. Later releases may add fields, rules, statuses and outcomes.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Report"))]
struct Document<'a> {
    /// Always 1.
    format_version: u32,
    /// `ready`, `repairable`, `repaired`, `blocked` or `error`; of `apply` also `applied` or `failed`.
    outcome: String,
    /// Why the run could not finish.
    error: Option<&'a str>,
    /// How many tries `apply` has made: 0 if it has applied nothing. Only `apply` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<u32>,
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
    /// What `preapply.toml` and the flags allow or forbid.
    exceptions: Vec<Exception<'a>>,
}

/// One `adopt`, `reconcile`, `skip`, `deny` or `strict`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Exception<'a> {
    /// Which of those it is.
    option: &'a str,
    /// Its pattern or its rule; empty for `strict`.
    value: &'a str,
    /// The line of `preapply.toml` that has it; null for a flag.
    location: Option<Location<'a>>,
    /// Whether it changed the outcome of a finding, or turned a whole rule off.
    used: bool,
    /// Whether its pattern matches no address of the plan.
    matches_nothing: bool,
}

impl<'a> From<&'a crate::exceptions::Exception> for Exception<'a> {
    fn from(it: &'a crate::exceptions::Exception) -> Self {
        let location = it.location.as_ref().map(|at| Location { file: &at.file, line: at.line });
        Self {
            option: it.option,
            value: &it.value,
            location,
            used: it.is_used,
            matches_nothing: it.matches_nothing,
        }
    }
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
    /// What a reviewer would ask about it, the most pressing first.
    highlights: Vec<Highlight<'a>>,
    /// With `--diff`, for an object of a release: lines of YAML, each after `+`, `-` or a space.
    diff: Option<&'a str>,
}

/// One thing that a change means.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Highlight<'a> {
    /// `image`, `rights`, `privilege`, `traffic`, `definition` or `stale-pods`. More may come.
    topic: String,
    /// A phrase for people, such as `image web:1 -> web:2`.
    text: &'a str,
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
            highlights: (change.highlights.iter())
                .map(|it| Highlight { topic: it.topic.to_string(), text: &it.text })
                .collect(),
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
        let spelled = |finding: &preapply_core::Finding| {
            let mut finding = finding.clone();
            finding.help = self.spell(&finding.help);
            finding
        };
        let (findings, error) = (
            Vec::from_iter(self.findings.iter().map(spelled)),
            self.error.as_ref().map(|it| self.spell(it)),
        );
        pretty(&Document {
            format_version: 1,
            outcome: self.outcome().to_string(),
            error: error.as_deref(),
            attempts: self.attempts,
            plan: self.plan.map(|it| Plan { add: it.add, change: it.change, destroy: it.destroy }),
            writes: &self.writes,
            checked: self.checked,
            unchecked: self
                .unchecked
                .iter()
                .map(|it| Unchecked { address: it.address.to_string(), reason: &it.reason })
                .collect(),
            changes: self.changes.iter().map(Into::into).collect(),
            findings: findings.iter().map(Into::into).collect(),
            exceptions: self.exceptions.iter().map(Into::into).collect(),
        })
    }

    /// The JSON Schema of [`to_json`](Self::to_json).
    #[cfg(feature = "schema")]
    pub fn json_schema() -> String {
        let generator =
            schemars::generate::SchemaSettings::default().for_serialize().into_generator();
        pretty(&generator.into_root_schema_for::<Document<'_>>())
    }
}

/// The same strings to a parser, but nothing that a terminal or a CI host would act on in a log.
pub(crate) fn pretty(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("it has only strings for keys");
    let mut escaped = String::new();
    for c in LOG_COMMAND.replace_all(&json, r"$1\u005b").chars() {
        match c {
            c if is_unprintable(c) && c != '\n' => escaped += &format!("\\u{:04x}", u32::from(c)),
            c => escaped.push(c),
        }
    }
    escaped + "\n"
}
