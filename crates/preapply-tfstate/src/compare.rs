//! Compares states by what they mean. Two pulls of one state can differ as text:
//!
//! - every engine that has `check_results` writes them in the order of a Go map;
//! - Terraform 0.12 does that with resources of one name in several modules;
//! - an entry's `dependencies` and `sensitive_attributes` are sets, which only some releases sort.

use std::collections::HashMap;

use crate::json::{Fields, Json};
use crate::{Entry, State};

/// They say which write this is, or are compared apart. Each plan works the checks out anew.
const NOT_CONTENT: [&str; 5] =
    ["terraform_version", "serial", "lineage", "resources", "check_results"];
const SETS: [&str; 3] = ["dependencies", "depends_on", "sensitive_attributes"];
/// What a release writes for a field that another leaves out.
const UNSET: [&str; 6] = ["null", "[]", "{}", "0", "false", "\"\""];

impl State {
    /// Whether both have the same entries and outputs, in whichever order and layout. The serial,
    /// the lineage and the results of checks do not count.
    pub fn has_same_content(&self, other: &Self) -> bool {
        let mut theirs: HashMap<_, _> = other
            .instances()
            .map(|it| ((it.address, it.deposed), (it.provider, it.entry)))
            .collect();
        let has_partner = self
            .instances()
            .all(|it| theirs.remove(&(it.address, it.deposed)) == Some((it.provider, it.entry)));
        has_partner
            && theirs.is_empty()
            && are_same_fields(&self.fields, &other.fields, |name, a, b| {
                NOT_CONTENT.contains(&name) || is_same(a, b)
            })
    }
}

/// Entries are equal if they mean the same to Terraform, in whichever layout.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        let is_same_field = |name: &str, a: &Json, b: &Json| match (a.items(), b.items()) {
            (Ok(a), Ok(b)) if SETS.contains(&name) => is_subset(&a, &b) && is_subset(&b, &a),
            _ => is_same(a, b),
        };
        self.as_json() == other.as_json()
            || matches!((self.0.fields(), other.0.fields()), (Ok(a), Ok(b)) if are_same_fields(&a, &b, is_same_field))
    }
}

fn are_same_fields(a: &Fields, b: &Fields, is_same: impl Fn(&str, &Json, &Json) -> bool) -> bool {
    let unset = Json::from("null".to_owned());
    let is_unset = |json: &Json| UNSET.contains(&json.as_str());
    a.keys().chain(b.keys().filter(|name| !a.contains_key(*name))).all(|name| {
        let [a, b] = [a, b].map(|fields| fields.get(name).unwrap_or(&unset));
        (is_unset(a) && is_unset(b)) || is_same(name, a, b)
    })
}

fn is_subset(part: &[Json], whole: &[Json]) -> bool {
    part.iter().all(|item| whole.iter().any(|other| is_same(item, other)))
}

/// Numbers are compared as text, since no type holds them all.
fn is_same(a: &Json, b: &Json) -> bool {
    let text = |json: &Json| json.parse::<String>("a string").ok();
    match (a.as_str().as_bytes(), b.as_str().as_bytes()) {
        (a, b) if a == b => true,
        ([b'"', ..], [b'"', ..]) => text(a).is_some_and(|a| Some(a) == text(b)),
        ([b'[', ..], [b'[', ..]) => a.items().ok().zip(b.items().ok()).is_some_and(|(a, b)| {
            a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| is_same(a, b))
        }),
        ([b'{', ..], [b'{', ..]) => a.fields().ok().zip(b.fields().ok()).is_some_and(|(a, b)| {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }),
        _ => false,
    }
}
