//! Reads YAML or JSON as Go does. It holds credentials, so no error quotes it.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Error;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::options::DuplicateKeyPolicy;

use crate::limits::DEPTH;

/// The first document, without its null and empty fields: to Go those are unset.
pub(super) fn parse(bytes: &[u8]) -> Result<Value, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: DEPTH, enforce_alias_anchor_ratio: false },
    };
    let documents = serde_saphyr::from_multiple_with_options(&text, options);
    let mut document = documents.map_err(describe)?.into_iter().next().unwrap_or_default();
    drop_unset(&mut document);
    Ok(document)
}

/// Null is the default. An error names the field.
pub(super) fn decode<T: DeserializeOwned + Default>(value: &Value) -> Result<T, String> {
    let decoded = serde_path_to_error::deserialize::<_, Option<T>>(value);
    decoded.map(Option::unwrap_or_default).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("`{}` has the wrong type", error.path()),
        None => "it is not a mapping".into(),
    })
}

fn drop_unset(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null() && *field != "");
            // An extension belongs to a plugin, which gets it as it is.
            let ours = fields.iter_mut().filter(|(name, _)| *name != "extension");
            ours.for_each(|(_, field)| drop_unset(field));
        }
        _ => {}
    }
}

fn describe(error: Error) -> String {
    if let Error::AliasError { error, .. } = error {
        return describe(*error);
    }
    let is_too_deep = match &error {
        Error::Budget { breach, .. } => matches!(breach, BudgetBreach::Depth { .. }),
        // The scanner reads ahead, and may meet its own, higher limit first.
        Error::ExternalMessage { msg, .. } => msg.contains("recursion limit"),
        _ => false,
    };
    match (&error, error.location()) {
        _ if is_too_deep => format!("it is nested deeper than the limit of {DEPTH} levels"),
        (Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. }, _) => {
            "it is past the limits of 250,000 values and 50,000 aliases".into()
        }
        (_, Some(at)) => format!("it is not valid YAML or JSON (line {})", at.line()),
        (_, None) => "it is not valid YAML or JSON".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_reads_what_go_reads() {
        let utf16: Vec<u8> = "\u{feff}a: b".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for text in [
            &b"a: b\nc: ''\nd:\n"[..],
            b"\xef\xbb\xbfa: b\r\n",
            b"{\n\t\"a\":\t\"b\"\n}",
            b"a: first\na: b",
            b"---\na: b\n---\na: second",
            b"<<: {a: b}",
            &utf16,
        ] {
            assert_eq!(parse(text), Ok(json!({"a": "b"})), "{}", text.escape_ascii());
        }
        assert_eq!(parse(b"# nothing\n"), Ok(Value::Null));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| parse(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
        assert!(nested(DEPTH).is_ok());
        for depth in [DEPTH + 1, 1_000_000] {
            assert_eq!(
                nested(depth).unwrap_err(),
                "it is nested deeper than the limit of 64 levels"
            );
        }
    }

    #[test]
    fn aliases_cannot_multiply_without_end() {
        let level = |n: usize| format!("a{0}: &a{0} [{1}]\n", n + 1, format!("*a{n},").repeat(9));
        let text = "a0: &a0 [x]\n".to_owned() + &(0..12).map(level).collect::<String>();
        assert!(parse(text.as_bytes()).unwrap_err().contains("250,000 values"));
    }

    #[test]
    fn errors_quote_nothing() {
        assert_eq!(
            parse(b"a: b\ntoken: \"hunter2\" x").unwrap_err(),
            "it is not valid YAML or JSON (line 2)"
        );
        let wrong = decode::<std::collections::BTreeMap<String, bool>>(&json!({"a": "hunter2"}));
        assert_eq!(wrong.unwrap_err(), "`a` has the wrong type");
    }
}
