use preapply_tfstate::{Entry, Error, MAX_BYTES, MAX_DEPTH, State};
use serde_json::json;

use crate::samples::*;

#[track_caller]
fn assert_refused(text: impl ToString, cause: &str) {
    let error = State::parse(text.to_string().into()).unwrap_err();
    assert!(error.to_string().contains(cause), "`{cause}` is not in: {error}");
    assert!(!format!("{error} {error:?}").contains("canary"), "a value is quoted: {error}");
    assert!(std::error::Error::source(&error).is_none());
}

#[test]
fn what_is_given_by_mistake_is_named() {
    for empty in ["", " \r\n", "\u{feff}"] {
        assert_refused(empty, "it is empty");
    }
    assert_refused(&PRETTY[..PRETTY.find("é").unwrap()], "truncated at line 23");
    assert_refused(json!({"serial": 1, "encrypted_data": CANARY}), "it is encrypted");
    assert_refused(json!({"version": 3, "modules": [CANARY]}), "format 3, from Terraform 0.11");
    assert_refused(json!({"version": 5, "resources": CANARY}), "format 5");
    assert_refused(json!({"format_version": "1.2", "variables": CANARY}), "it is a plan");
    assert_refused(format!("PK\x03\x04{CANARY}"), "it is a plan");
    assert_refused(format!("\n{CANARY}"), "not valid JSON at line 2, column 1");
    assert_refused(format!("{PRETTY}{CANARY}"), "not valid JSON");
}

#[test]
fn a_value_of_the_wrong_shape_is_refused_without_being_quoted() {
    let malformed = "not a valid state";
    for top in [json!(CANARY), json!([CANARY]), json!({"a": CANARY}), json!({"version": 4})] {
        assert_refused(top, malformed);
    }
    let valid =
        file(&[resource("t", "a", json!([{"index_key": 0, "deposed": "", "provider": ""}]))]);
    let (text, list) = (json!(format!("{CANARY} !")), json!([CANARY]));
    for (pointer, wrong) in [
        ("/version", &text),
        ("/serial", &text),
        ("/lineage", &list),
        ("/resources", &text),
        ("/resources/0", &list),
        ("/resources/0/mode", &text),
        ("/resources/0/name", &list),
        ("/resources/0/instances", &text),
        ("/resources/0/instances/0", &json!([0, CANARY, CANARY])),
        ("/resources/0/instances/0/index_key", &list),
        ("/resources/0/instances/0/index_key", &json!(-1)),
        ("/resources/0/instances/0/deposed", &list),
    ] {
        let mut state = valid.clone();
        *state.pointer_mut(pointer).unwrap() = wrong.clone();
        assert_refused(state, malformed);
    }
    let mut state = valid;
    state["resources"][0]["module"] = text;
    assert_refused(state, "the module of t.a is not an address");
}

#[test]
fn a_duplicate_is_refused_because_one_would_be_lost() {
    let once = resource("t", "a", json!([{}]));
    assert_refused(file(&[once.clone(), once]), "t.a is in it twice");
    let keyed = json!({"index_key": CANARY});
    assert_refused(file(&[resource("t", "a", json!([keyed, keyed]))]), "an instance of t.a");
}

#[test]
fn nesting_is_limited_and_brackets_in_strings_do_not_count() {
    let nested = |depth: usize| {
        let (open, close) = ("[".repeat(depth - 1), "]".repeat(depth - 1));
        format!(r#"{{"version": 4, "serial": 1, "s": "\\", "t": "\"[[", "x": {open}{close}}}"#)
    };
    assert_eq!(parse(&nested(MAX_DEPTH)).serial(), 1);
    assert_refused(nested(MAX_DEPTH + 1), "limit of 128");
    assert_refused("[".repeat(1_000_000), "limit of 128");
}

#[test]
fn size_is_limited() {
    // Zeroed pages that are never touched take no memory.
    let bytes = vec![0; usize::try_from(MAX_BYTES).unwrap() + 1];
    assert!(matches!(State::parse(bytes), Err(Error::TooLarge)));
}

#[test]
fn an_entry_must_be_an_object() {
    for json in ["", "[]", "null", r#""canary""#, r#"{"a": "canary"#] {
        assert!(!Entry::parse(json).unwrap_err().to_string().contains("canary"));
    }
    assert!(Entry::from_value(&json!([])).is_err());
}
