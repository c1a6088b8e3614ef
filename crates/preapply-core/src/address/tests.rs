use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

/// Where a `moved` block in the module `within` takes `entry`.
fn moved(within: &str, from: &str, to: &str, entry: &str) -> Option<String> {
    let (from, to): (Target, Target) = (from.parse().unwrap(), to.parse().unwrap());
    from.moves(&to, &within.parse().unwrap(), &address(entry)).map(|moved| moved.to_string())
}

fn names() -> impl Strategy<Value = String> {
    prop_oneof!["[a-zé_][a-z0-9é_-]{0,5}", "module|data|resource|provider"]
}

fn keys() -> impl Strategy<Value = Option<Key>> {
    let any_text = vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let syntax = r#"[$%{}"\\\[\]*. un\n]{0,8}"#;
    option::of(prop_oneof![
        any::<u64>().prop_map(Key::Index),
        any_text.prop_map(Key::Name),
        syntax.prop_map(Key::Name),
    ])
}

fn modules() -> impl Strategy<Value = ModulePath> {
    vec((names(), keys()), 0..3).prop_map(ModulePath)
}

fn addresses() -> impl Strategy<Value = Address> {
    (modules(), any::<bool>(), names(), names(), keys()).prop_map(
        |(module, is_data, resource_type, name, key)| {
            Address::new(module, is_data, &resource_type, &name).with_key(key)
        },
    )
}

fn inside(module: &ModulePath, address: &Address) -> Address {
    Address { module: module.join(&address.module), ..address.clone() }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(512)
    })]

    #[test]
    fn an_address_reads_back_as_it_was_printed(address in addresses()) {
        let text = address.to_string();
        prop_assert!(!text.contains(char::is_control));
        prop_assert_eq!(text.parse(), Ok(address.clone()));
        prop_assert_eq!(address.module.to_string().parse(), Ok(address.module));
    }

    #[test]
    fn a_provider_reads_back_in_both_spellings(module in modules(), alias in option::of(names())) {
        let provider = ProviderRef { module, alias, ..ProviderRef::default_of(ProviderName("kubernetes")) };
        for source in [None, Some("registry.opentofu.org/hashicorp/kubernetes")] {
            prop_assert_eq!(ProviderRef::from_state(provider.name, &provider.to_state(source)), Ok(provider.clone()));
        }
    }

    #[test]
    fn an_exact_pattern_names_one_address(one in addresses(), other in addresses()) {
        let pattern: Pattern = one.to_string().parse().unwrap();
        prop_assert!(pattern.names(&one) && pattern.matches(&one));
        prop_assert_eq!(pattern.names(&other), one == other);
        prop_assert_eq!(Pattern::from(one.clone()).matches(&other), one == other);
    }

    #[test]
    fn a_star_stands_for_any_text_and_nothing_else_does(
        pattern in r"[ab.*?]{0,4}\*[ab.*\[]{0,4}",
        text in r"[ab]{1,3}\.[ab]{1,3}",
    ) {
        let pieces: Vec<String> = pattern.split('*').map(regex::escape).collect();
        let reference = regex::Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
        let pattern: Pattern = pattern.parse().unwrap();
        prop_assert_eq!(pattern.matches(&address(&text)), reference.is_match(&text));
        prop_assert!(!pattern.names(&address(&text)));
    }

    #[test]
    fn a_resource_moves_within_each_instance_of_its_module_and_back(
        home in modules(), from in addresses(), to in addresses(), key in keys(),
    ) {
        let key = key.filter(|_| from.key.is_none() && to.key.is_none());
        let instance = |end: &Address| inside(&home, &end.with_key(key.clone().or(end.key.clone())));
        let (start, end) = (instance(&from), instance(&to));
        let (from, to) = (Target::Resource(from), Target::Resource(to));
        let within = home.without_keys();
        prop_assert_eq!(from.moves(&to, &within, &start), Some(end.clone()));
        prop_assert_eq!(to.moves(&from, &within, &end), Some(start.clone()));
        prop_assert!(from.covers(&within, &start));
        let neighbour = Address { name: format!("{}2", start.name), ..start };
        prop_assert_eq!(from.moves(&to, &within, &neighbour), None);
        prop_assert!(!from.covers(&within, &neighbour));
    }

    #[test]
    fn a_module_moves_with_its_keys_and_all_that_it_holds(
        home in modules(), key in keys(), resource in addresses(),
    ) {
        let call = |name: &str| home.join(&ModulePath(vec![(name.into(), key.clone())]));
        let (from, to): (Target, Target) = ("module.a".parse().unwrap(), "module.b".parse().unwrap());
        let within = home.without_keys();
        let moved = |name| from.moves(&to, &within, &inside(&call(name), &resource));
        prop_assert_eq!(moved("a"), Some(inside(&call("b"), &resource)));
        prop_assert_eq!(moved("ab"), None);
        prop_assert!(from.covers(&within, &inside(&call("a"), &resource)));
    }
}

#[test]
fn keys_are_read_as_terraform_spells_them() {
    for (spelled, key) in [
        (r#""a\"b\\c\n""#, "a\"b\\c\n"),
        (r#""$${x} %%{y} $$z""#, "${x} %{y} $$z"),
        (r#""$$${x}""#, "$${x}"),
        (r#""\u00e9\U0001f600""#, "é😀"),
        (r#" "].[" "#, "].["),
    ] {
        assert_eq!(address(&format!("a.b[{spelled}]")).key(), Some(&Key::Name(key.into())));
    }
    assert_ne!(address("a.b[0]"), address(r#"a.b["0"]"#));
}

#[test]
fn what_is_not_an_address_is_refused_with_the_reason() {
    for (text, reason) in [
        ("", "expected a name"),
        ("a.1b", "expected a name"),
        ("a.b.", "expected a name"),
        ("a", "a type and a name"),
        ("a.b.c", "a type and a name"),
        ("a[0].b", "a type and a name"),
        ("data.a", "a type and a name"),
        ("module.m", "a type and a name"),
        ("a.b c", "expected a dot"),
        ("a.b[k]", "a string in double quotes"),
        ("a.b[-1]", "a number"),
        ("a.b[18446744073709551616]", "a number"),
        ("a.b[0", "`]` is missing"),
        (r#"a.b["k]"#, "closing quote"),
        (r#"a.b["\q"]"#, "unknown escape"),
        (r#"a.b["\ud800"]"#, "unknown escape"),
        (r#"a.b["\Uffffffff"]"#, "unknown escape"),
    ] {
        let error = text.parse::<Address>().unwrap_err().to_string();
        assert!(error.contains(reason), "{text}: {error}");
        assert!(text.parse::<Pattern>().is_err(), "{text}");
    }
}

#[test]
fn every_releases_spelling_of_a_provider_is_read() {
    for (text, provider) in [
        ("provider.kubernetes", "kubernetes"),
        ("module.m.provider.kubernetes.east", "module.m.kubernetes.east"),
        (r#"provider["registry.terraform.io/-/kubernetes"]"#, "kubernetes"),
        (r#"provider["registry.opentofu.org/hashicorp/kubernetes"].each["a"]"#, "kubernetes.each"),
    ] {
        assert_eq!(
            ProviderRef::from_state(ProviderName("kubernetes"), text).unwrap().to_string(),
            provider
        );
    }
    assert!(ProviderRef::from_state(ProviderName("kubernetes"), "kubernetes.east").is_err());
}

#[test]
fn a_key_at_either_end_moves_one_instance() {
    assert_eq!(moved("", "a.b", "a.b[0]", "a.b").as_deref(), Some("a.b[0]"));
    assert_eq!(moved("", "a.b", "a.b[0]", "a.b[1]"), None);
    assert_eq!(moved("", "a.b[0]", "a.c", "a.b[1]"), None);
    let (keyless, keyed) = ("module.m.a.b", "module.m[0].a.b");
    assert_eq!(moved("", "module.m", "module.m[0]", keyless).as_deref(), Some(keyed));
    assert_eq!(moved("", "module.m", "module.m[0]", keyed), None);
}

#[test]
fn a_moved_block_reaches_only_its_own_module() {
    assert_eq!(moved("", "a.b", "a.c", "module.m.a.b"), None);
    assert_eq!(moved("module.m", "a.b", "a.c", "a.b"), None);
    assert_eq!(moved("module.m", "a.b", "a.c", "module.n.a.b"), None);
}
