//! Judges an object by a CRD that the server does not have yet.

use std::sync::LazyLock;

use boon::{Compiler, Draft, ErrorKind, InstanceToken, SchemaIndex, Schemas, ValidationError};
use kube_cel::{CompiledSchema, Validator, compile_schema};
use preapply_core::unstable::{items, leaves, pattern, text};
use regex::Regex;
use serde_json::Value;

use crate::decoding::decode;
use crate::definition::Definition;
use crate::fault::{Fault, child};
use crate::json_schema::translate;

const LOCATION: &str = "urn:preapply:crd";
const LONGEST_NAME: usize = 253;
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"));

/// One version of a CRD, ready to judge objects.
pub struct Schema<'a> {
    open_api: &'a Value,
    has_status: bool,
    schemas: Schemas,
    root: SchemaIndex,
    rules: CompiledSchema,
    evaluator: Validator,
}

/// A write of a custom object.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The whole object after it.
    pub object: &'a Value,
    /// The object before it, for an update.
    pub live: Option<&'a Value>,
    /// Whether a field that the schema lacks is an error, as in a server-side apply.
    pub is_strict: bool,
    /// What stands in a string for a value that is not known yet. Nothing rests on such a string.
    pub unknown: &'a str,
}

/// What the server would make of a [`Request`].
pub struct Validated {
    /// The object as it would be stored.
    pub stored: Value,
    /// Why it would not be.
    pub faults: Vec<Fault>,
    /// Whether each of the CRD's rules in CEL could be evaluated.
    pub is_complete: bool,
}

impl<'a> Schema<'a> {
    /// `None` if `definition` does not serve `version`, or its schema is none that a server takes.
    pub fn of(definition: Definition<'a>, version: &str) -> Option<Self> {
        definition.served().find(|it| *it == version)?;
        let open_api = definition.schema(version).filter(|it| it.is_object())?;
        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.set_default_draft(Draft::V4);
        compiler.add_resource(LOCATION, translate(open_api).0).ok()?;
        let root = compiler.compile(LOCATION, &mut schemas).ok()?;
        let (rules, has_status) = (compile_schema(open_api), definition.has_status(version));
        Some(Self { open_api, has_status, schemas, root, rules, evaluator: Validator::new() })
    }

    /// It may miss a fault, but one that it calls certain is.
    pub fn validate(&self, request: Request<'_>) -> Validated {
        let mut stored = request.object.clone();
        let decoded = decode(self.open_api, &mut stored);
        if let Some(object) = stored.as_object_mut().filter(|_| self.has_status) {
            object.remove("status");
        }
        let live = request.live.cloned().map(|mut live| {
            decode(self.open_api, &mut live);
            live
        });

        let mut faults = Vec::from_iter(name_fault(request));
        let unknown = decoded.unknown.into_iter().filter(|_| request.is_strict);
        faults.extend(unknown.map(|it| Fault::new(it, "field not declared in schema")));
        // An object that has duplicates already may keep them.
        let duplicates = decoded.duplicates.into_iter().filter(|_| live.is_none());
        faults.extend(duplicates.filter(|it| !it.message.contains(request.unknown)));
        if let Err(error) = self.schemas.validate(&stored, self.root) {
            let request = Request { object: &stored, live: live.as_ref(), ..request };
            add_faults(&error, request, &mut faults);
        }
        faults.retain(|it| !(self.has_status && it.field == "status"));

        // Like the server, it runs no rule on an object of the wrong shape.
        let is_open = has_unknown(&stored, request.unknown);
        let errors = match faults.is_empty() {
            true => self.evaluator.validate_compiled(&self.rules, &stored, live.as_ref()).err(),
            false => None,
        };
        let (broken, unevaluated): (Vec<_>, Vec<_>) = (errors.into_iter().flatten())
            .partition(|it| it.kind == kube_cel::ErrorKind::ValidationFailure && !is_open);
        faults.extend(broken.into_iter().map(|it| Fault {
            is_certain: false,
            ..Fault::new(it.field_path, format!("Failed rule: {}", it.message))
        }));
        Validated { stored, faults, is_complete: unevaluated.is_empty() }
    }
}

fn name_fault(request: Request<'_>) -> Option<Fault> {
    let name = &request.object["metadata"]["name"];
    let is_valid = |it: &&str| it.len() <= LONGEST_NAME && NAME.is_match(it);
    text(name).filter(|it| !is_valid(it) && !it.contains(request.unknown))?;
    let message = format!("Invalid value: {name}: must be a lowercase RFC 1123 subdomain");
    Some(Fault::new("metadata.name".into(), message))
}

fn has_unknown(value: &Value, unknown: &str) -> bool {
    leaves(value.clone()).iter().filter_map(text).any(|it| it.contains(unknown))
}

fn add_faults(error: &ValidationError<'_, '_>, request: Request<'_>, faults: &mut Vec<Fault>) {
    let (mut field, mut value, mut live) = (String::new(), request.object, request.live);
    for token in &error.instance_location.tokens {
        (field, value, live) = match token {
            InstanceToken::Prop(key) => {
                (child(&field, key), &value[&**key], live.map(|it| &it[&**key]))
            }
            // An item may have moved.
            InstanceToken::Item(at) => {
                let same =
                    live.map(|it| items(it).find(|old| **old == value[at]).unwrap_or(&it[at]));
                (format!("{field}[{at}]"), &value[at], same)
            }
        };
    }
    // From Kubernetes 1.30 on, an update is not held to the schema in what it leaves as it is.
    if live == Some(value) {
        return;
    }
    let invalid = |why: String| format!("Invalid value: {value}: {why}");
    let message = match &error.kind {
        ErrorKind::Group | ErrorKind::Schema { .. } | ErrorKind::AllOf => {
            return error.causes.iter().for_each(|it| add_faults(it, request, faults));
        }
        ErrorKind::Required { want } => {
            let missing = want.iter().map(|it| Fault::new(child(&field, it), "Required value"));
            return faults.extend(missing);
        }
        _ if has_unknown(value, request.unknown) => return,
        ErrorKind::Enum { want } => {
            let supported = Vec::from_iter(want.iter().map(Value::to_string)).join(", ");
            format!("Unsupported value: {value}: supported values: {supported}")
        }
        ErrorKind::Type { want, .. } => {
            let types = Vec::from_iter(want.iter().map(|it| it.to_string()));
            invalid(format!("must be of type {}", types.join(" or ")))
        }
        ErrorKind::Pattern { want, .. } => invalid(format!("should match '{want}'")),
        ErrorKind::Minimum { want, .. } => invalid(format!("should be at least {want}")),
        ErrorKind::Maximum { want, .. } => invalid(format!("should be at most {want}")),
        ErrorKind::ExclusiveMinimum { want, .. } => invalid(format!("should be above {want}")),
        ErrorKind::ExclusiveMaximum { want, .. } => invalid(format!("should be below {want}")),
        ErrorKind::MultipleOf { want, .. } => invalid(format!("should be a multiple of {want}")),
        ErrorKind::MinLength { want, .. } => invalid(format!("should be at least {want} long")),
        ErrorKind::MaxLength { want, .. } => format!("Too long: may not be longer than {want}"),
        ErrorKind::MinItems { want, .. } | ErrorKind::MinProperties { want, .. } => {
            invalid(format!("should have at least {want} items"))
        }
        ErrorKind::MaxItems { got, want } | ErrorKind::MaxProperties { got, want } => {
            format!("Too many: {got}: must have at most {want} items")
        }
        // An update may take away a field of the live object that decides between the forms.
        _ => {
            let message = invalid("fits none of the forms that the schema allows".into());
            return faults.push(Fault { is_certain: live.is_none(), ..Fault::new(field, message) });
        }
    };
    faults.push(Fault::new(field, message));
}
