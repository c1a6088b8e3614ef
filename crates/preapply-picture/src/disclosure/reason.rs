//! Words a refusal for a report.
//!
//! A template can turn a secret into anything, and the server quotes live objects that no plan
//! holds. So a search for known secrets is not enough: the reason is built from the field, the
//! rule and the explanation. Objects are left out, and so is each value of a write that has secrets.

use std::sync::LazyLock;

use preapply_core::unstable::{HIDDEN, Reply, pattern};
use regex::{Captures, Regex};

use super::redaction::{Redaction, cut_short};

const LEFT_OUT: &str = "…";
/// A longer quotation is a document, not a value.
const LONGEST_VALUE: usize = 120;
const LONGEST_TEXT: usize = 600;
const MOST_FIELDS: usize = 8;
/// The rules of validation that the offending value follows.
const WITH_VALUE: [&str; 5] =
    ["Invalid value", "Unsupported value", "Duplicate value", "Not found", "Too many"];
/// Old servers follow it with the bytes around an error in JSON.
const JSON_CONTEXT: &str = ", error found in #";

static QUOTATION: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
/// A step of a field's path: a subscript, or a name.
static STEP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[(.*?)\](\.|$)|[^.\[\]]+"));
/// How JSON and Go begin an object that has a field.
static OBJECT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:\{\s*|map\[)(?:\\*"[^"]*"|[\w./-]+)\s*:"#));

/// From the fields that the server blames, or else from its message.
pub(super) fn of_reply(reply: &Reply, redaction: &Redaction) -> String {
    let faults: Vec<_> = reply.causes().collect();
    if reply.code != 422 || faults.is_empty() {
        return of_text(reply.message(), redaction);
    }
    let shown = faults.iter().take(MOST_FIELDS).map(|(field, message)| {
        format!("{}: {}", path(field, redaction), fault(message, redaction))
    });
    let more = (faults.len() > MOST_FIELDS).then(|| LEFT_OUT.to_owned());
    let fields = shown.chain(more).collect::<Vec<_>>().join("; ");
    let details = &reply.body["details"];
    let Some((kind, name)) = details["kind"].as_str().zip(details["name"].as_str()) else {
        return fields;
    };
    let is_name_at_fault = faults.iter().any(|(field, _)| *field == "metadata.name");
    let name = match is_name_at_fault && !redaction.is_empty() {
        true => HIDDEN.into(),
        false => redaction.apply(&format!("\"{name}\"")),
    };
    format!("{kind} {name} is invalid: {fields}")
}

/// Free text, such as a webhook's or a chart's: without objects and known secrets, and cut short.
pub(super) fn of_text(text: &str, redaction: &Redaction) -> String {
    let text = text.split(JSON_CONTEXT).next().unwrap_or_default();
    cut_short(redaction.apply(&without_objects(text)), LONGEST_TEXT)
}

/// The schema gives the names in a path, but the keys of a map are the user's.
fn path(field: &str, redaction: &Redaction) -> String {
    let change = |change: &Captures<'_>| match change.get(1).map(|key| key.as_str()) {
        Some(key) if !redaction.is_empty() && key.parse::<u8>().is_err() => {
            format!("[{HIDDEN}]{}", &change[2])
        }
        None if redaction.is_secret(&change[0]) => HIDDEN.into(),
        _ => change[0].to_owned(),
    };
    STEP.replace_all(field, change).replace(char::is_control, " ")
}

/// `message` is `Rule[: value][: explanation]`. Further lines are a diff of the object.
fn fault(message: &str, redaction: &Redaction) -> String {
    let message = message.lines().next().unwrap_or_default();
    let Some((rule, rest)) = message.split_once(": ") else { return explain(message, redaction) };
    if !WITH_VALUE.contains(&rule) {
        return explain(message, redaction);
    }
    let (value, rest) = rest.split_at(value_length(rest));
    let is_object = value.len() > LONGEST_VALUE || value.contains(['{', '[']);
    let value = (!is_object).then(|| if redaction.is_empty() { value } else { HIDDEN });
    let explanation = rest.strip_prefix(": ").map(|rest| explain(rest, redaction));
    [Some(rule), value, explanation.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(": ")
}

/// An explanation may repeat the value, or a part of it, in quotes.
fn explain(text: &str, redaction: &Redaction) -> String {
    if redaction.is_empty() || text.starts_with("supported values: ") {
        return of_text(text, redaction);
    }
    of_text(&QUOTATION.replace_all(text, HIDDEN), redaction)
}

/// Where the value ends that `text` begins with.
fn value_length(text: &str) -> usize {
    let mut outside = depths(text).filter(|&(_, depth)| depth == 0);
    outside.find(|&(at, _)| text[at..].starts_with(": ")).map_or(text.len(), |(at, _)| at)
}

fn without_objects(mut text: &str) -> String {
    let mut shown = String::new();
    while let Some(found) = OBJECT.find(text) {
        shown += &text[..found.start()];
        shown += LEFT_OUT;
        let object = text[found.start()..].trim_start_matches("map");
        // Within a quotation its own quotes are escaped, and its end cannot be told for sure.
        let end = depths(object).find(|&(_, depth)| depth == 0);
        let end = end.filter(|_| !found.as_str().contains('\\'));
        text = end.map_or("", |(at, _)| &object[at + 1..]);
    }
    shown + text
}

/// The place of each character outside quotations, with how many brackets are open after it.
fn depths(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    text.char_indices().filter_map(move |(at, c)| {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (!is_quoted && c.is_ascii()).then_some((at, depth))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use preapply_core::ObjectId;

    fn secret() -> Redaction {
        let mut redaction = Redaction::default();
        redaction.add(&json!("hunter2"));
        redaction
    }

    fn invalid(field: &str, message: &str, redaction: &Redaction) -> String {
        let causes = json!([{"field": field, "message": message}]);
        let body = json!({"details": {"kind": "Pod", "name": "p", "causes": causes}});
        let reply = Reply { code: 422, body, ..Reply::of_helm(&ObjectId::namespace("a"), "") };
        of_reply(&reply, redaction).replace(HIDDEN, "_")
    }

    #[test]
    fn an_object_is_never_quoted() {
        for (message, shown) in [
            (r#"Invalid value: "{\"a\":\"b: c\"}": no bool"#, "Invalid value: no bool"),
            (r#"Invalid value: v1.S{A:map[string]string{"a": "}: "}}: no"#, "Invalid value: no"),
            (
                r#"Invalid value: {"a": "b"}: field is immutable"#,
                "Invalid value: field is immutable",
            ),
            ("Forbidden: may not change\n  core.PodSpec{\n- b", "Forbidden: may not change"),
            (r#"Invalid value: "a: b": too odd"#, r#"Invalid value: "a: b": too odd"#),
            ("Required value", "Required value"),
        ] {
            let expected = format!("Pod \"p\" is invalid: spec: {shown}");
            assert_eq!(invalid("spec", message, &Redaction::default()), expected);
        }
    }

    #[test]
    fn a_write_with_secrets_shows_no_value_whatever_was_made_of_them() {
        for (field, message, shown) in [
            (
                "a[0].b",
                r#"Invalid value: "2retnuh": no "2r""#,
                r#""p" is invalid: a[0].b: Invalid value: _: no _"#,
            ),
            (
                "data[2retnuh]",
                "Duplicate value: 7",
                r#""p" is invalid: data[_]: Duplicate value: _"#,
            ),
            ("spec.hunter2", "Required value", r#""p" is invalid: spec._: Required value"#),
            (
                "metadata.name",
                r#"Invalid value: "p""#,
                "_ is invalid: metadata.name: Invalid value: _",
            ),
        ] {
            assert_eq!(invalid(field, message, &secret()), format!("Pod {shown}"));
        }
    }

    #[test]
    fn free_text_loses_its_objects_and_its_tail() {
        for (text, shown) in [
            (r#"denied {"a":{"b":"}"}} for hunter2"#, "denied … for (sensitive value)"),
            (
                "got map[a:b c:[d]], not map[string]interface {}",
                "got …, not map[string]interface {}",
            ),
            (r#"patch "{\"a\":\"}b\"}" failed"#, "patch …"),
            ("no bool, error found in #1 byte of ...|abc", "no bool"),
        ] {
            assert_eq!(of_text(text, &secret()), shown);
        }
        assert_eq!(of_text(&"éé ".repeat(250), &secret()), "éé ".repeat(199) + "éé…");
    }
}
