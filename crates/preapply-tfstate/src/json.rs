//! JSON kept as text, so that no value is ever converted and back.

use std::{ops::Range, sync::Arc};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Error;

/// Some valid JSON: a slice of the file that was read, or text of its own.
#[derive(Clone)]
pub(crate) struct Json {
    source: Arc<String>,
    range: Range<usize>,
}

pub(crate) type Fields = IndexMap<String, Json>;

impl Json {
    /// `value`, laid out as Terraform would at `depth`.
    pub(crate) fn of(value: &impl Serialize, depth: usize) -> Self {
        let text = serde_json::to_string_pretty(value)
            .expect("only strings, numbers and JSON values are passed");
        text.replace('\n', &line_break(depth)).into()
    }

    pub(crate) fn object(fields: &Fields, depth: usize) -> Self {
        let items = fields
            .iter()
            .map(|(key, value)| format!("{}: {}", Self::of(key, 0).as_str(), value.as_str()));
        enclose('{', items, '}', depth)
    }

    pub(crate) fn array(items: &[Self], depth: usize) -> Self {
        enclose('[', items.iter().map(|it| it.as_str().into()), ']', depth)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.source[self.range.clone()]
    }

    /// `expected` describes `T` for the error.
    pub(crate) fn parse<'a, T: Deserialize<'a>>(&'a self, expected: &str) -> Result<T, Error> {
        serde_json::from_str(self.as_str()).map_err(|error| Error::from_json(&error, expected))
    }

    pub(crate) fn fields(&self) -> Result<Fields, Error> {
        let fields: IndexMap<String, &RawValue> = self.parse("an object")?;
        Ok(fields.into_iter().map(|(key, value)| (key, self.slice(value))).collect())
    }

    /// The items of a list; none for null.
    pub(crate) fn items(&self) -> Result<Vec<Self>, Error> {
        let items: Option<Vec<&RawValue>> = self.parse("a list")?;
        Ok(items.into_iter().flatten().map(|item| self.slice(item)).collect())
    }

    /// `part` must have been parsed out of `self`.
    pub(crate) fn slice(&self, part: &RawValue) -> Self {
        let start = part.get().as_ptr().addr() - self.source.as_ptr().addr();
        Self { source: Arc::clone(&self.source), range: start..start + part.get().len() }
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self { range: 0..text.len(), source: Arc::new(text) }
    }
}

pub(crate) fn line_break(depth: usize) -> String {
    format!("\n{}", "  ".repeat(depth))
}

fn enclose(open: char, items: impl Iterator<Item = String>, close: char, depth: usize) -> Json {
    let lines = Vec::from_iter(items.map(|item| line_break(depth + 1) + &item));
    let end = if lines.is_empty() { String::new() } else { line_break(depth) };
    format!("{open}{}{end}{close}", lines.join(",")).into()
}
