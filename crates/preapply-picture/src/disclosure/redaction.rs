//! The second net: takes known secrets out of what a server or a provider said.
//!
//! A message may quote a value whole, cut short, escaped or encoded. So any few characters in a
//! row that it shares with any form of a secret hide the whole word or quotation around them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};
use preapply_core::unstable::{HIDDEN, pattern};
use regex::Regex;
use serde_json::Value;

/// Shorter secrets are looked for as whole words.
const RUN: usize = 6;
/// An immutable field's error can hold a diff of the whole object.
const LONGEST_MESSAGE: usize = 800;

/// A quotation or a word.
static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"|[^\s"]+"#));
/// A scalar of YAML, JSON or a `--set` list, and the colon that makes it a key. A parser would not
/// do: the documents that get quoted are often those that do not parse.
static SCALAR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([^\s,;:=#"'\[\]{}\\]+)(["']:|:\s|:$)?"#));
/// How Go prints bytes.
static BYTES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\[\](?:byte|uint8)\{[^}]*\}?|\[\d+(?: \d+)+\]"));

/// The sensitive values of one resource.
#[derive(Default)]
pub(super) struct Redaction {
    /// Each value in each encoding, in lower case.
    forms: Vec<Vec<u8>>,
    /// The keys of sensitive maps. They can be as common as `name`, so only whole ones count.
    keys: Vec<String>,
}

impl Redaction {
    /// Adds all that `value` holds.
    pub(super) fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) if text.is_empty() => {}
            Value::String(text) => {
                self.add_text(text);
                let quoted = value.to_string();
                self.forms.push(quoted[1..quoted.len() - 1].to_ascii_lowercase().into());
            }
            Value::Number(number) => self.add_bytes(number.to_string().as_bytes()),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => {
                self.keys.extend(fields.keys().cloned());
                fields.values().for_each(|field| self.add(field));
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Whether there is no secret that could have shaped the write.
    pub(super) fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    /// Whether `word` is the whole of a secret.
    pub(super) fn is_secret(&self, word: &str) -> bool {
        self.forms.iter().any(|form| form.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// `text` on one line, of a length fit to read, and without the secrets.
    pub(super) fn apply(&self, text: &str) -> String {
        let is_secret = self.find(text);
        let (mut shown, mut end) = (String::new(), 0);
        for piece in PIECE.find_iter(text) {
            let is_hidden = is_secret[piece.range()].contains(&true);
            if !(is_hidden && shown.ends_with(HIDDEN)) {
                shown.extend((piece.start() > end && end > 0).then_some(' '));
                shown.push_str(if is_hidden { HIDDEN } else { piece.as_str() });
            }
            end = piece.end();
        }
        cut_short(shown.replace(char::is_control, " "), LONGEST_MESSAGE)
    }

    /// It may be a document, whose short values share no long run with a message, or base64.
    fn add_text(&mut self, text: &str) {
        self.add_bytes(text.as_bytes());
        let decoded = BASE64_STANDARD.decode(text).ok();
        if let Some(binary) = decoded.filter(|bytes| str::from_utf8(bytes).is_err()) {
            self.add_bytes(&binary);
        }
        for found in SCALAR.captures_iter(text).filter(|found| found.get(2).is_none()) {
            let scalar = &found[1];
            if scalar.len() < RUN && scalar.contains(char::is_alphanumeric) {
                self.add_bytes(scalar.as_bytes());
            }
            let decoded = BASE64_STANDARD_NO_PAD.decode(scalar).ok();
            if let Some(inner) = decoded.and_then(|bytes| String::from_utf8(bytes).ok()) {
                self.add_text(&inner);
            }
        }
    }

    fn add_bytes(&mut self, bytes: &[u8]) {
        let mut forms = vec![bytes.to_vec()];
        forms.push(bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into());
        // Inside a longer value, base64 can start at any of three places.
        for tail in (0..3).filter_map(|skip| bytes.get(skip..)) {
            if tail.len() == bytes.len() || tail.len() >= RUN {
                forms.push(BASE64_STANDARD_NO_PAD.encode(tail).into());
                forms.push(BASE64_URL_SAFE_NO_PAD.encode(tail).into());
            }
        }
        self.forms.extend(forms.iter().map(|form| form.to_ascii_lowercase()));
    }

    /// For each byte of `text`, whether it belongs to a secret.
    fn find(&self, text: &str) -> Vec<bool> {
        let lower = text.as_bytes().to_ascii_lowercase();
        let mut is_secret = vec![false; lower.len()];
        let mut hide = |range: Range<usize>| is_secret[range].fill(true);
        let mut runs = HashMap::<&[u8], Vec<usize>>::new();
        lower.windows(RUN).enumerate().for_each(|(at, run)| runs.entry(run).or_default().push(at));

        for form in self.forms.iter().filter(|form| !form.is_empty()) {
            let shared = form.windows(RUN).filter_map(|run| runs.remove(run));
            shared.flatten().for_each(|at| hide(at..at + RUN));
            if form.len() < RUN {
                let is_edge = |at: usize| !lower.get(at).is_some_and(u8::is_ascii_alphanumeric);
                let found = lower.windows(form.len()).enumerate().filter(|(at, word)| {
                    word == form && is_edge(at.wrapping_sub(1)) && is_edge(at + form.len())
                });
                found.for_each(|(at, _)| hide(at..at + form.len()));
            }
        }
        for key in self.keys.iter().flat_map(|key| [format!("\"{key}\""), format!("[{key}]")]) {
            text.match_indices(&key).for_each(|(at, _)| hide(at..at + key.len()));
        }
        if !self.forms.is_empty() {
            BYTES.find_iter(text).for_each(|bytes| hide(bytes.range()));
        }
        is_secret
    }
}

/// `text` up to about `length`. It ends between two words, so that what is left of one is not
/// missed by whatever hides it whole.
pub(super) fn cut_short(text: String, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((end, _)) => format!("{}…", text[..end].rsplit_once(' ').unwrap_or_default().0),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_hidden_in_every_form_and_the_rest_stays() {
        let mut redaction = Redaction::default();
        redaction.add(&json!([["Hunter2 \"x\"\nand more"], 4711, {"k1": "ab"}]));
        for (said, shown) in [
            (r#"name: Invalid value: "Hunter2 \"x\"\nand more": no"#, "name: Invalid value: _: no"),
            (r#"got "hunter2 ..." in shop"#, "got _ in shop"),
            ("got SHVudGVyMiAieCIKYW5kIG1vcmU= here", "got _ here"),
            ("got dXNlcjpIdW50ZXIyICJ4IgphbmQ here", "got _ here"),
            ("got 48756e74657232 here", "got _ here"),
            ("got []byte{0x48, 0x75} or [72 117]", "got _ or _"),
            ("port 4711, not 47110", "port _ not 47110"),
            ("data[k1]: ab is\n  not about", "_ is not about"),
            ("got \"YWI=\"", "got _"),
        ] {
            assert_eq!(redaction.apply(said), shown.replace('_', HIDDEN), "{said}");
        }
    }

    #[test]
    fn a_short_value_within_a_document_is_hidden_and_its_key_is_not() {
        for document in [
            "pin: qz7k # old",
            "a:\n  - 'qz7k'",
            r#"{"pin":"qz7k"}"#,
            "pin: [qz7k",
            "ab,qz7k",
            "pin: cXo3aw==",
            "cGluOiBxejdr",
        ] {
            let mut redaction = Redaction::default();
            redaction.add(&json!(document));
            assert_eq!(redaction.apply("pin qz7k is short"), format!("pin {HIDDEN} is short"));
        }
    }

    #[test]
    fn a_long_message_is_cut_between_words() {
        assert_eq!(Redaction::default().apply(&"éé ".repeat(300)), "éé ".repeat(265) + "éé…");
    }
}
