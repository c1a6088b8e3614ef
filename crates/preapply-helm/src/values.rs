//! The values that a revision was given. A tree of them can take a hundred times the memory of
//! their text, so none is built of a large one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// A JSON object that is as secret as the state.
#[derive(Clone, Default)]
pub struct ReleaseValues(Box<str>);

impl ReleaseValues {
    /// Keeps the text.
    pub fn new(json: &str) -> Self {
        Self(json.into())
    }

    /// The text. Helm leaves out values that are empty.
    pub fn as_json(&self) -> &str {
        if self.0.is_empty() { "{}" } else { &self.0 }
    }

    /// The tree, unless the text is larger than any that a person writes.
    pub fn parse(&self) -> Option<serde_json::Value> {
        serde_json::from_str(Some(self.as_json()).filter(|it| it.len() <= 1 << 20)?).ok()
    }

    /// The top-level keys.
    pub fn names(&self) -> Vec<String> {
        serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&self.0)
            .unwrap_or_default()
            .into_keys()
            .collect()
    }

    /// Each distinct string and number.
    pub fn leaves(&self) -> BTreeSet<String> {
        let mut leaves = BTreeSet::new();
        // What comes before a fault is still worth hiding.
        let _ = Leaves(&mut leaves).deserialize(&mut serde_json::Deserializer::from_str(&self.0));
        leaves
    }
}

struct Leaves<'a>(&'a mut BTreeSet<String>);

impl<'de> DeserializeSeed<'de> for Leaves<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Leaves<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.0.insert(text.into());
        Ok(())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Leaves(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while fields.next_key::<IgnoredAny>()?.is_some() {
            fields.next_value_seed(Leaves(self.0))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_the_top_level_and_leaves_are_all_the_rest() {
        let values = ReleaseValues::new(r#"{"b": [{"c": "word"}, 7, "word", null], "a": true}"#);
        assert_eq!(values.names(), ["a", "b"]);
        assert_eq!(Vec::from_iter(values.leaves()), ["7", "word"]);
        assert!(ReleaseValues::new("null").names().is_empty());
    }
}
