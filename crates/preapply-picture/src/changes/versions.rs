//! One object of a release before and after, and the one way to put its values into words.

use preapply_core::unstable::FieldPath;
use serde_json::Value;

use crate::writes::write::Write;

pub(super) struct Versions<'a> {
    pub(super) write: &'a Write<'a>,
    /// As the stored manifest has it; else null. A live value is only ever compared, since someone
    /// may have set it by hand.
    pub(super) old: &'a Value,
    /// As the chart renders it now.
    pub(super) new: &'a Value,
    /// A text of either, or what stands for it if a secret may have shaped it.
    pub(super) show: &'a dyn Fn(&str) -> String,
    /// Whether the release has a role of this name.
    pub(super) has_role: &'a dyn Fn(&str) -> bool,
}

impl Versions<'_> {
    /// Whether it is of this built-in kind.
    pub(super) fn is(&self, kind: &str) -> bool {
        self.write.step.is_kind(kind)
    }

    /// What it is now: live, or else as stored.
    pub(super) fn present(&self) -> &Value {
        match self.write.before.get() {
            _ if self.write.step.creates() && !self.write.step.keeps_name() => &Value::Null,
            live => live.copied().unwrap_or(self.old),
        }
    }

    pub(super) fn path(&self, path: &FieldPath) -> String {
        path.hiding(|text| (self.show)(text) != text).to_string()
    }
}
