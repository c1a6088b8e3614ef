//! What a path of the Kubernetes API names.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A kind of object, as paths name it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource {
    /// Empty for the core group.
    pub group: String,
    /// Such as `v1`.
    pub version: String,
    /// Such as `configmaps`.
    pub plural: String,
}

/// An object, or a collection of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its kind.
    pub resource: Resource,
    /// None for what is cluster-wide.
    pub namespace: Option<String>,
    /// None for a collection.
    pub name: Option<String>,
}

/// The paths that the gate tells apart.
pub(crate) enum Route {
    /// The version, discovery and OpenAPI documents.
    Document,
    Main(Target),
    Subresource,
    Unknown,
}

impl Target {
    /// Its path on the server.
    pub fn path(&self) -> String {
        let Resource { group, version, plural } = &self.resource;
        let mut steps = if group.is_empty() { vec!["api"] } else { vec!["apis", group] };
        steps.push(version);
        steps.extend(self.namespace.iter().flat_map(|namespace| ["namespaces", namespace]));
        steps.push(plural);
        steps.extend(self.name.as_deref());
        join(&steps)
    }
}

impl Route {
    pub(crate) fn of(steps: &[&str]) -> Self {
        let (group, version, rest) = match *steps {
            ["version"] | ["api"] | ["api", _] | ["apis"] | ["apis", _] | ["apis", _, _] => {
                return Self::Document;
            }
            ["openapi", "v2" | "v3", ..] => return Self::Document,
            ["api", version, ref rest @ ..] => ("", version, rest),
            ["apis", group, version, ref rest @ ..] => (group, version, rest),
            _ => return Self::Unknown,
        };
        let (namespace, rest) = match *rest {
            // The server takes these two for verbs, and the next two for parts of a namespace.
            ["proxy" | "watch", ..] => return Self::Unknown,
            ["namespaces", _, "status" | "finalize", ..] => return Self::Subresource,
            ["namespaces", namespace, _, ..] => (Some(namespace), &rest[2..]),
            _ => (None, rest),
        };
        let (plural, name) = match *rest {
            [plural] => (plural, None),
            [plural, name] => (plural, Some(name)),
            _ => return Self::Subresource,
        };
        Self::Main(Target {
            resource: Resource {
                group: group.into(),
                version: version.into(),
                plural: plural.into(),
            },
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
        })
    }
}

/// The decoded steps of `path`, unless a server or a proxy could split it in another way.
pub(crate) fn split(path: &str) -> Option<Vec<String>> {
    let decode = |step| {
        let step = percent_decode_str(step).decode_utf8().ok()?;
        let is_ambiguous = matches!(&*step, "" | "." | "..")
            || step.contains(['/', '\\', '%', '?', '#', ';'])
            || step.contains(char::is_control);
        (!is_ambiguous).then(|| step.into_owned())
    };
    path.strip_prefix('/')?.split('/').map(decode).collect()
}

pub(crate) fn join(steps: &[&str]) -> String {
    steps.iter().map(|step| format!("/{}", utf8_percent_encode(step, ESCAPED))).collect()
}
