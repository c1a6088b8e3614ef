//! One object in state.

use std::fmt;

use serde_json::Value;

use crate::Error;
use crate::json::Json;

/// How deep an entry lies in the file: state, resources, resource, instances.
pub(crate) const DEPTH: usize = 4;

/// One element of a resource's `instances`.
#[derive(Clone)]
pub struct Entry(pub(crate) Json);

impl Entry {
    /// An entry from its JSON text.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let json = Json::from(json.trim().to_owned());
        json.fields()?;
        Ok(Self(json))
    }

    /// An entry from a JSON object.
    pub fn from_value(value: &Value) -> Result<Self, Error> {
        let json = Json::of(value, DEPTH);
        json.fields()?;
        Ok(Self(json))
    }

    /// The entry's JSON text.
    pub fn as_json(&self) -> &str {
        self.0.as_str()
    }

    /// The value at `path`, whose steps are field names or list indexes.
    pub fn get(&self, path: &[impl AsRef<str>]) -> Option<Value> {
        let found = path.iter().try_fold(self.0.clone(), |json, step| match json.fields() {
            Ok(mut fields) => fields.swap_remove(step.as_ref()),
            Err(_) => json.items().ok()?.into_iter().nth(step.as_ref().parse().ok()?),
        });
        found?.parse("a value").ok()
    }

    /// Sets the field at `path`, or removes it for `None`. Every other value keeps its text.
    pub fn set(&mut self, path: &[impl AsRef<str>], value: Option<&Value>) -> Result<(), Error> {
        self.0 = set(&self.0, path, value, DEPTH)?;
        Ok(())
    }
}

/// An entry's attributes may be secret, so they are not shown.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").finish_non_exhaustive()
    }
}

fn set(
    json: &Json,
    path: &[impl AsRef<str>],
    value: Option<&Value>,
    depth: usize,
) -> Result<Json, Error> {
    let Some((step, rest)) = path.split_first() else {
        return Err(Error::Malformed("a path must end in a field".into()));
    };
    let step = step.as_ref();
    let missing = || Error::Malformed(format!("an entry has no `{step}`"));

    if json.as_str().starts_with('[') {
        let mut items = json.items()?;
        let item =
            step.parse().ok().and_then(|index: usize| items.get_mut(index)).ok_or_else(missing)?;
        *item = set(item, rest, value, depth + 1)?;
        return Ok(Json::array(&items, depth));
    }
    let mut fields = json.fields()?;
    match (rest, value) {
        ([], Some(value)) => fields.insert(step.into(), Json::of(value, depth + 1)),
        ([], None) => fields.shift_remove(step),
        _ => {
            let inner = set(fields.get(step).ok_or_else(missing)?, rest, value, depth + 1)?;
            fields.insert(step.into(), inner)
        }
    };
    Ok(Json::object(&fields, depth))
}
