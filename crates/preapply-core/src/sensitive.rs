//! What stands in for a sensitive value: in what is printed, and in what a chart is given.

use std::collections::BTreeSet;

use crate::{Change, Finding, ObjectId};

/// What is printed in place of a secret.
pub const HIDDEN: &str = "(sensitive value)";

/// The runs of letters and digits in `text`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// A text of the same form as `secret`, so that a chart takes it as it takes that, and with another
/// letter or digit in every place. The words that are `kept` stay.
pub fn make_up(secret: &str, kept: &BTreeSet<String>) -> String {
    let has_words = words(secret).next().is_some();
    let other = |c: char| match c {
        '7' => '3',
        'a' => 'b',
        'A' => 'B',
        _ if c.is_ascii_digit() => '7',
        _ if c.is_uppercase() => 'A',
        _ if c.is_alphanumeric() || !(has_words || c.is_whitespace()) => 'a',
        _ => c,
    };
    let piece = |piece: &str| match words(piece).all(|word| kept.contains(word)) && has_words {
        true => piece.to_owned(),
        false => piece.chars().map(other).collect(),
    };
    secret.split_inclusive(|c: char| !c.is_alphanumeric()).map(piece).collect()
}

/// Names and namespaces that are built from sensitive values.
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
        self.hide_after(text, &[""])
    }

    /// The same, only where a name follows one of `leads`.
    pub fn hide_after(&self, text: &str, leads: &[&str]) -> String {
        let (mut shown, mut rest, mut is_in_word) = (String::new(), text, false);
        while let Some(next) = rest.chars().next() {
            let after = |name: &String| {
                let after = rest.strip_prefix(name.as_str())?;
                let is_led = leads.iter().any(|lead| shown.ends_with(lead));
                (is_led && !is_in_word && !after.starts_with(char::is_alphanumeric))
                    .then_some(after)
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
        let fields = change.fields.iter_mut().chain(&mut change.other_fields);
        let highlights = change.highlights.iter_mut().map(|it| &mut it.text);
        fields.chain(highlights).chain(&mut change.diff).for_each(|text| *text = self.hide(text));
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

    #[test]
    fn a_made_up_secret_has_the_same_form_and_no_letter_or_digit_in_common() {
        let made_up =
            |secret, kept: &[&str]| make_up(secret, &kept.iter().map(|&it| it.into()).collect());
        assert_eq!(made_up("k9,Aa7=é/Z", &[]), "a7,Bb3=a/A");
        assert_eq!(made_up("!? #", &[]), "aa a");
        assert_eq!(
            made_up("{{ .Release.Name }}-x1", &["Release", "Name"]),
            "{{ .Release.Name }}-a7"
        );
    }
}
