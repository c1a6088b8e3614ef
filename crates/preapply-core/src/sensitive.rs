//! Keeps names that are built from sensitive values out of what is printed.

use std::collections::BTreeSet;

use crate::redaction::HIDDEN;
use crate::{Change, Finding, ObjectId};

/// The names and namespaces that Terraform marks as sensitive.
#[derive(Clone, Default)]
pub struct SensitiveNames(BTreeSet<String>);

impl SensitiveNames {
    /// Whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of `other`.
    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// `text` without the names, wherever one is not part of a longer word.
    pub fn hide(&self, text: &str) -> String {
        let (mut shown, mut rest, mut is_in_word) = (String::new(), text, false);
        while let Some(next) = rest.chars().next() {
            let after = |name: &String| {
                let after = rest.strip_prefix(name.as_str())?;
                (!is_in_word && !after.starts_with(char::is_alphanumeric)).then_some(after)
            };
            // Of two names that begin alike, the longer sorts last.
            if let Some(after) = self.0.iter().rev().find_map(after) {
                shown.push_str(HIDDEN);
                rest = after;
            } else {
                shown.push(next);
                (rest, is_in_word) = (&rest[next.len_utf8()..], next.is_alphanumeric());
            }
        }
        shown
    }

    /// Hides the names in all of `finding` but its address, which Terraform prints too.
    pub fn hide_in(&self, finding: &mut Finding) {
        let address = finding.address.as_ref().map(ToString::to_string);
        for text in [&mut finding.message, &mut finding.help] {
            *text = match &address {
                Some(address) => text
                    .split(address)
                    .map(|part| self.hide(part))
                    .collect::<Vec<_>>()
                    .join(address),
                None => self.hide(text),
            };
        }
        finding.object.iter_mut().for_each(|object| self.hide_name(object));
    }

    /// The same for `change`.
    pub fn hide_in_change(&self, change: &mut Change) {
        self.hide_name(&mut change.object);
        change.fields.iter_mut().chain(&mut change.diff).for_each(|text| *text = self.hide(text));
    }

    fn hide_name(&self, object: &mut ObjectId) {
        for name in object.namespace.iter_mut().chain([&mut object.name]) {
            *name = self.hide(name);
        }
    }
}

impl FromIterator<String> for SensitiveNames {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        Self(names.into_iter().filter(|name| !name.is_empty()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Rule, Status};

    #[test]
    fn a_name_is_hidden_as_a_word_and_the_address_stays() {
        let names: SensitiveNames =
            ["acme", "acme-prod", ""].map(String::from).into_iter().collect();
        assert_eq!(
            names.hide("acme-prod/acme-token-x, not acmes or xacme"),
            format!("{HIDDEN}/{HIDDEN}-token-x, not acmes or xacme")
        );
        let mut finding = Finding::new(Rule::Renamed, Status::Blocked, "acme", "--adopt t.acme");
        finding.address = Some("t.acme".parse().unwrap());
        finding.object = Some(ObjectId::account("acme", "default"));
        names.hide_in(&mut finding);
        assert_eq!((&*finding.message, &*finding.help), (HIDDEN, "--adopt t.acme"));
        assert_eq!(finding.object, Some(ObjectId::account(HIDDEN, "default")));
    }
}
