//! Which cluster each version of each provider connects to.

use std::path::Path;

use preapply_core::unstable::{Environment, ProviderRef, Settings};
use serde_json::{Value, json};

use crate::registry::provider_named;

fn connect(
    name: &str,
    is_second: bool,
    version: &str,
    block: &Value,
    variables: &[(&str, &str)],
) -> Settings {
    let environment = Environment::new(variables.iter().copied(), Path::new("/project"));
    let (connection, version) =
        (ProviderRef { is_second, ..ProviderRef::default() }, version.parse().unwrap());
    provider_named(name).unwrap().settings(
        &connection,
        block.as_object().unwrap(),
        Some(&version),
        &environment,
    )
}

fn resolve(version: &str, block: Value, variables: &[(&str, &str)]) -> Settings {
    connect("kubernetes", false, version, &block, variables)
}

#[test]
fn each_major_version_reads_its_own_variables() {
    let variables = [("KUBECONFIG", "/kubectl"), ("KUBE_CONFIG_PATH", "/new"), ("HOME", "/home")];
    assert_eq!(resolve("1.13.3", json!({}), &variables).files, [Path::new("/kubectl")]);
    assert_eq!(resolve("2.0.0", json!({}), &variables).files, [Path::new("/new")]);
    assert_eq!(
        resolve("1.13.3", json!({}), &variables[2..]).files,
        [Path::new("/home/.kube/config")]
    );
    assert!(!resolve("2.0.0", json!({}), &[variables[0], variables[2]]).has_files());
    assert!(!resolve("1.13.3", json!({"load_config_file": false}), &variables).has_files());
}

#[test]
fn one_path_beats_several_even_from_a_variable() {
    let block = json!({"config_paths": ["a", "b"]});
    assert_eq!(
        resolve("3.1.0", block.clone(), &[("KUBE_CONFIG_PATH", "/one")]).files,
        [Path::new("/one")]
    );
    assert_eq!(
        resolve("3.1.0", block, &[("KUBE_CONFIG_PATHS", "/c")]).files,
        [Path::new("/project/a"), Path::new("/project/b")]
    );
}

#[test]
fn arguments_beat_variables_unless_null() {
    let variables =
        [("KUBE_TOKEN", "from-env"), ("KUBE_CTX", "from-env"), ("KUBE_USER", "from-env")];
    let settings = resolve(
        "3.1.0",
        json!({"token": "given", "config_context": "", "username": null}),
        &variables,
    );
    assert_eq!(settings.get("token"), Some("given"));
    assert_eq!(settings.get("config_context"), None);
    assert_eq!(settings.get("username"), Some("from-env"));
}

#[test]
fn manifests_let_variables_beat_arguments_from_2_4_to_2_38() {
    let block = json!({"config_path": "/block", "host": "https://block", "token": "block"});
    let manifests = |version: &str, variables: &[(&str, &str)]| {
        connect("kubernetes", true, version, &block, variables)
    };
    let variables =
        [("KUBE_CONFIG_PATH", "/env"), ("KUBE_HOST", "https://env"), ("KUBE_TOKEN", "")];
    for version in ["2.4.0", "2.38.0"] {
        let settings = manifests(version, &variables);
        assert_eq!(settings.files, [Path::new("/env")]);
        assert_eq!(settings.get("host"), Some("https://env"));
        assert_eq!(settings.get("token"), Some("block"));
        let agreeing = [("KUBE_HOST", "https://block"), ("KUBE_CONFIG_PATHS", "/loses")];
        assert!(manifests(version, &agreeing) == resolve(version, block.clone(), &agreeing));
    }
    for version in ["2.3.2", "3.0.0"] {
        assert!(manifests(version, &variables) == resolve(version, block.clone(), &variables));
    }
}

#[test]
fn a_bare_host_gets_the_scheme_that_the_provider_gives_it() {
    let host = |version, block| resolve(version, block, &[]).get("host").unwrap().to_owned();
    assert_eq!(host("2.30.0", json!({"host": "k", "insecure": true})), "https://k");
    assert_eq!(host("2.31.0", json!({"host": "k", "insecure": true})), "http://k");
    assert_eq!(host("2.31.0", json!({"host": "k", "cluster_ca_certificate": "pem"})), "https://k");
}

fn helm(version: &str, kubernetes: Value, variables: &[(&str, &str)]) -> Settings {
    connect("helm", false, version, &json!({"kubernetes": kubernetes}), variables)
}

#[test]
fn helm_2_picks_one_source_of_files_and_helm_3_merges_them() {
    let block = json!({"config_path": "/one", "config_paths": ["/two"]});
    let several = [("KUBE_CONFIG_PATHS", "/several")];
    assert_eq!(helm("2.17.0", json!([block]), &several).files, [Path::new("/one")]);
    assert_eq!(helm("3.1.2", block.clone(), &[]).files, ["/one", "/two"].map(Path::new));
    assert_eq!(helm("3.1.2", block, &several).files, [Path::new("/several")]);
    for (version, absent) in [("2.17.0", json!([])), ("3.1.2", Value::Null)] {
        let files = |variables| helm(version, absent.clone(), variables).files;
        assert_eq!(files(&[("KUBE_CONFIG_PATH", "/env")]), [Path::new("/env")]);
        assert!(files(&[("KUBECONFIG", "/kubectl"), ("HOME", "/home")]).is_empty());
    }
}

#[test]
fn helm_takes_blocks_and_objects_alike() {
    let exec = json!({"command": "aws"});
    let old = helm("2.17.0", json!([{"host": "k", "insecure": true, "exec": [exec]}]), &[]);
    let new = helm("3.1.2", json!({"host": "k", "insecure": true, "exec": exec}), &[]);
    assert_eq!((new.get("host"), &new.exec), (Some("https://k"), &Some(exec)));
    assert!(old == new);
}

#[test]
fn the_kubectl_provider_reads_a_file_unless_told_not_to_or_given_a_plugin() {
    let files =
        |block: Value, variables| connect("kubectl", false, "2.1.3", &block, variables).files;
    let variables = [
        ("KUBE_CONFIG", "/a"),
        ("KUBECONFIG", "/b"),
        ("KUBE_CONFIG_PATH", "/c"),
        ("HOME", "/home"),
    ];
    for (first, expected) in ["/a", "/b", "/c", "/home/.kube/config"].into_iter().enumerate() {
        let block = json!({"host": "https://k", "config_paths": ["/loses"], "exec": []});
        assert_eq!(files(block, &variables[first..]), [Path::new(expected)]);
    }
    let block = json!({"config_path": "", "config_paths": ["/listed"]});
    assert_eq!(files(block, &variables), [Path::new("/listed")]);
    assert!(files(json!({"load_config_file": false}), &variables).is_empty());
    assert!(files(json!({}), &[("KUBE_LOAD_CONFIG_FILE", "false")]).is_empty());
    assert!(files(json!({"config_path": "/a", "exec": [{"command": "aws"}]}), &[]).is_empty());
}
