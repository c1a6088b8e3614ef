//! Seeded properties: whatever is not edited keeps its value, to the digit.

use std::collections::BTreeMap;

use preapply_tfstate::{Address, Entry, State};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::samples::{Exact, PROVIDER, address, exact, parse, written};

type Fields = Vec<(String, String)>;

fn object(fields: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    let field = |key: &str, value: &str| format!("{} :{value}", json!(key));
    let fields: Vec<String> =
        fields.into_iter().map(|(k, v)| field(k.as_ref(), v.as_ref())).collect();
    format!("{{{}}}", fields.join(",\r\n"))
}

fn list(items: &[String]) -> String {
    format!("[ {}]", items.join(","))
}

/// The text of any JSON value, with numbers that no machine type holds.
fn values() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        "null|true|false",
        r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,4})?",
        vec(any::<char>(), 0..6).prop_map(|text| json!(String::from_iter(text)).to_string()),
        select(&[r#""\u003c\/\ud800""#, r#""]}\\""#, r#""dependencies""#][..]).prop_map(Into::into),
    ];
    scalar.prop_recursive(3, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(|items| list(&items)),
            btree_map(r#"[a"\\é]{0,2}|instances"#, inner, 0..3).prop_map(object),
        ]
    })
}

/// Fields that some later release may add.
fn unknown_fields() -> impl Strategy<Value = Fields> {
    btree_map("x_[a-c]", values(), 0..3).prop_map(Vec::from_iter)
}

fn entry_fields() -> impl Strategy<Value = Fields> {
    (values(), any::<bool>(), unknown_fields()).prop_map(|(value, is_flat, mut fields)| {
        fields.push(match is_flat {
            true => ("attributes_flat".into(), object([("tags.%", r#""0""#)])),
            false => ("attributes".into(), object([("id", r#""1""#), ("value", &value)])),
        });
        fields
    })
}

/// A resource's fields, but for its name.
fn resources() -> impl Strategy<Value = Fields> {
    let keys = select(&["", "0", "1", r#""0""#, r#""a\"${b}""#][..]);
    let entries = btree_map((keys, any::<bool>()), entry_fields(), 0..4);
    let modules = select(&["", "module.m", r#"module.m["a.b"].module.n[0]"#][..]);
    (modules, select(&["managed", "data"][..]), any::<bool>(), entries, unknown_fields()).prop_map(
        |(module, mode, provider_per_instance, entries, mut fields)| {
            let entry = |((key, is_deposed), mut fields): ((&str, bool), Fields)| {
                fields.extend((!key.is_empty()).then(|| ("index_key".into(), key.into())));
                fields.extend(is_deposed.then(|| ("deposed".into(), r#""0badc0de""#.into())));
                let provider = json!(format!("{PROVIDER}.each[{}]", json!(key))).to_string();
                fields.extend(provider_per_instance.then(|| ("provider".into(), provider)));
                object(fields)
            };
            let provider = if provider_per_instance { "" } else { PROVIDER };
            let header =
                [("module", module), ("mode", mode), ("type", "t"), ("provider", provider)];
            let header = header.into_iter().filter(|(_, value)| !value.is_empty());
            fields.extend(header.map(|(key, value)| (key.into(), json!(value).to_string())));
            fields
                .push(("instances".into(), list(&Vec::from_iter(entries.into_iter().map(entry)))));
            fields
        },
    )
}

fn states() -> impl Strategy<Value = String> {
    (vec(resources(), 0..4), values(), unknown_fields()).prop_map(
        |(resources, output, mut fields)| {
            let named = |(n, mut fields): (usize, Fields)| {
                fields.push(("name".into(), format!(r#""r{n}""#)));
                object(fields)
            };
            let resources = list(&Vec::from_iter(resources.into_iter().enumerate().map(named)));
            let outputs = object([("o", object([("value", output)]))]);
            let known = [
                ("resources", &*resources),
                ("version", "4"),
                ("serial", "7"),
                ("outputs", &outputs),
            ];
            fields.extend(known.map(|(key, value)| (key.into(), value.into())));
            object(fields)
        },
    )
}

/// One of the current entries.
fn pick(state: &State, index: Index) -> Option<(Address, String, Entry)> {
    let current: Vec<_> = state.instances().filter(|one| one.deposed.is_none()).collect();
    let one = (!current.is_empty()).then(|| index.get(&current))?;
    Some((one.address.clone(), one.provider.into(), one.entry.clone()))
}

/// The provider and text of each entry, after writing and reading.
fn entries(state: &State) -> BTreeMap<(Address, bool), (String, String)> {
    let state = parse(&written(state));
    let entries = state.instances().map(|one| {
        ((one.address, one.deposed.is_some()), (one.provider.into(), one.entry.as_json().into()))
    });
    entries.collect()
}

fn fields(json: &str) -> BTreeMap<String, Exact> {
    let Exact::Object(fields) = exact(json) else { panic!("not an object") };
    fields
}

/// `value` without the fields called `name`, and their number.
fn without(value: &mut Exact, name: &str) -> usize {
    match value {
        Exact::Scalar(_) => 0,
        Exact::List(items) => items.iter_mut().map(|item| without(item, name)).sum(),
        Exact::Object(fields) => {
            usize::from(fields.remove(name).is_some())
                + fields.values_mut().map(|field| without(field, name)).sum::<usize>()
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(200)
    })]

    #[test]
    fn reading_and_writing_changes_no_value(text in states()) {
        let once = written(&parse(&text));
        prop_assert_eq!(exact(&once), exact(&text));
        prop_assert_eq!(written(&parse(&once)), once);
    }

    #[test]
    fn setting_a_field_changes_that_field_alone(text in states(), index: Index) {
        let mut state = parse(&text);
        let Some((at, provider, mut entry)) = pick(&state, index) else { return Ok(()) };
        let map = if entry.get(&["attributes", "id"]).is_some() { "attributes" } else { "attributes_flat" };
        entry.set(&[map, "added"], Some(&json!("new"))).unwrap();
        state.put(&at, &provider, entry).unwrap();

        let text_after = written(&state);
        prop_assert_eq!(parse(&text_after).get(&at).unwrap().entry.get(&[map, "added"]), Some(json!("new")));
        let mut after = exact(&text_after);
        prop_assert_eq!(without(&mut after, "added"), 1);
        prop_assert_eq!(after, exact(&text));
    }

    #[test]
    fn adding_an_entry_and_removing_it_changes_nothing(text in states(), index: Index, is_sibling: bool) {
        let mut state = parse(&text);
        let before = entries(&state);
        let sibling = pick(&state, index).filter(|_| is_sibling).map(|(at, ..)| at);
        let at = sibling.unwrap_or(address("t.new")).with_key(address("t.r[9]").key().cloned());
        let previous = state.put(&at, PROVIDER, Entry::parse("{}").unwrap()).unwrap();
        prop_assert!(previous.is_none());

        let mut after = entries(&state);
        prop_assert_eq!(after.remove(&(at.clone(), false)).unwrap().0, PROVIDER);
        prop_assert_eq!(after, before);
        let mut state = parse(&written(&state));
        prop_assert!(state.remove(&at).is_some());
        prop_assert_eq!(exact(&written(&state)), exact(&text));
    }

    #[test]
    fn removing_an_entry_leaves_the_rest_and_its_deposed_one(text in states(), index: Index) {
        let mut state = parse(&text);
        let Some((at, ..)) = pick(&state, index) else { return Ok(()) };
        let mut expected = entries(&state);
        expected.remove(&(at.clone(), false));
        state.remove(&at);
        prop_assert_eq!(entries(&state), expected);
    }

    #[test]
    fn a_rename_changes_the_address_alone(text in states(), index: Index) {
        let mut state = parse(&text);
        let Some((from, ..)) = pick(&state, index) else { return Ok(()) };
        let to = address(r#"module.new.t_v1.r["k"]"#);
        let mut before = entries(&state);
        state.rename(&[(from.clone(), to.clone())]).unwrap();

        let mut after = entries(&state);
        for is_deposed in [false, true] {
            let keyless = |(provider, json): (String, String)| {
                let mut fields = fields(&json);
                fields.remove("index_key");
                (provider, fields)
            };
            let old = before.remove(&(from.clone(), is_deposed)).map(keyless);
            prop_assert_eq!(after.remove(&(to.clone(), is_deposed)).map(keyless), old);
        }
        prop_assert_eq!(after, before);
        let outside_resources = |text: &str| {
            let mut fields = fields(text);
            fields.remove("resources");
            fields
        };
        prop_assert_eq!(outside_resources(&written(&state)), outside_resources(&text));
    }
}
