//! One reason for which the server would refuse an object.

/// A field at fault, in the server's own terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Such as `spec.ports[0].name`.
    pub field: String,
    /// `Rule[: value][: explanation]`, such as `Required value`. It may quote a secret.
    pub message: String,
    /// Whether the server is sure to say so too.
    pub is_certain: bool,
}

impl Fault {
    pub(crate) fn new(field: String, message: impl Into<String>) -> Self {
        Self { field, message: message.into(), is_certain: true }
    }
}

/// The field `key` of the object at `parent`.
pub(crate) fn child(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.into() } else { format!("{parent}.{key}") }
}
