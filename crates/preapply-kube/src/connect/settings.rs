//! Where a connection's settings come from: the provider's rules, or kubectl's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use semver::Version;
use serde_json::{Map, Value};

use super::Environment;

/// The provider's arguments that go over a kubeconfig, and the variable that stands in for each.
const OVERRIDES: &[(&str, &str)] = &[
    ("host", "KUBE_HOST"),
    ("token", "KUBE_TOKEN"),
    ("insecure", "KUBE_INSECURE"),
    ("username", "KUBE_USER"),
    ("password", "KUBE_PASSWORD"),
    ("client_certificate", "KUBE_CLIENT_CERT_DATA"),
    ("client_key", "KUBE_CLIENT_KEY_DATA"),
    ("cluster_ca_certificate", "KUBE_CLUSTER_CA_CERT_DATA"),
    ("config_context", "KUBE_CTX"),
    ("config_context_auth_info", "KUBE_CTX_AUTH_INFO"),
    ("config_context_cluster", "KUBE_CTX_CLUSTER"),
    ("proxy_url", "KUBE_PROXY_URL"),
    ("tls_server_name", "KUBE_TLS_SERVER_NAME"),
];

/// Kubeconfig files, and what overrides them. It holds credentials, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Settings {
    pub(super) files: Vec<PathBuf>,
    /// By the provider's names for them. None is empty.
    overrides: BTreeMap<&'static str, String>,
    pub(super) exec: Option<Value>,
    /// Where the files or the host were named, for the user.
    pub(super) origin: String,
}

impl Settings {
    /// One file, named by the user.
    pub fn file(path: &Path) -> Self {
        Self { files: vec![path.into()], origin: "--kubeconfig".into(), ..Self::default() }
    }

    /// What kubectl would use; where that is nothing, what the provider would.
    pub fn kubectl(environment: &Environment) -> Self {
        let (named, default) =
            (environment.paths("KUBECONFIG"), environment.resolve(Path::new("~/.kube/config")));
        if !named.is_empty() {
            Self { files: named, origin: "KUBECONFIG".into(), ..Self::default() }
        } else if default.exists() {
            Self { files: vec![default], origin: "kubectl's default".into(), ..Self::default() }
        } else {
            Self::provider(&Map::new(), None, environment)
        }
    }

    /// What `version` of the provider makes of a `block`'s arguments. `None` is a current one.
    pub fn provider(
        block: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Self {
        let is_below = |major, minor| {
            version.is_some_and(|version| (version.major, version.minor) < (major, minor))
        };
        // An argument beats its variable even when it is empty.
        let setting = |argument: &str, variables: &[&'static str]| match block.get(argument) {
            Some(Value::String(text)) => Some((text.clone(), "the provider block")),
            Some(Value::Bool(flag)) => Some((flag.to_string(), "the provider block")),
            _ => variables
                .iter()
                .find_map(|&variable| Some((environment.get(variable)?.to_owned(), variable))),
        };

        let mut settings = Self::default();
        for &(argument, variable) in OVERRIDES {
            let is_supported = !((argument == "proxy_url" && is_below(2, 5))
                || (argument == "tls_server_name" && is_below(2, 22)));
            let value = setting(argument, &[variable])
                .filter(|(value, _)| is_supported && !value.is_empty());
            settings.overrides.extend(value.map(|(value, _)| (argument, value)));
        }
        settings.exec = block.get("exec").and_then(|blocks| blocks.get(0)).cloned();

        let one = |(path, origin): (String, _)| {
            (!path.is_empty()).then(|| (vec![PathBuf::from(path)], origin))
        };
        let files = if is_below(2, 0) {
            let is_loaded = setting("load_config_file", &["KUBE_LOAD_CONFIG_FILE"])
                .is_none_or(|(flag, _)| is_true(&flag));
            let path = setting("config_path", &["KUBE_CONFIG", "KUBECONFIG"])
                .unwrap_or(("~/.kube/config".into(), "the provider's default"));
            one(path).filter(|_| is_loaded)
        } else {
            let listed = block.get("config_paths").and_then(Value::as_array).into_iter().flatten();
            let listed: Vec<PathBuf> = listed.filter_map(Value::as_str).map(Into::into).collect();
            let several = [
                (listed, "the provider block"),
                (environment.paths("KUBE_CONFIG_PATHS"), "KUBE_CONFIG_PATHS"),
            ];
            setting("config_path", &["KUBE_CONFIG_PATH"])
                .and_then(one)
                .or_else(|| several.into_iter().find(|(paths, _)| !paths.is_empty()))
        };
        let (files, files_origin) = files.unwrap_or_default();
        settings.files = files.iter().map(|path| environment.resolve(path)).collect();

        let host = setting("host", &["KUBE_HOST"]).filter(|(host, _)| !host.is_empty());
        settings.origin = host.as_ref().map_or(files_origin, |(_, origin)| origin).into();
        if let Some((host, _)) = host {
            // Provider 1.x looks for its default file, and does without it.
            settings.files.retain(|file| !is_below(2, 0) || file.exists());
            let has_tls = settings
                .get("cluster_ca_certificate")
                .or(settings.get("client_certificate"))
                .is_some();
            let is_https = if is_below(2, 31) {
                has_tls || settings.is_insecure()
            } else {
                has_tls && !settings.is_insecure()
            };
            if !host.contains("://") {
                settings.overrides.insert(
                    "host",
                    format!("{}://{host}", if is_https { "https" } else { "http" }),
                );
            }
        }
        settings
    }

    /// What `kubernetes_manifest` makes of the same block. It connects by itself, and from 2.4 to
    /// 2.38 lets a variable beat its argument, so one block can lead to two clusters.
    pub fn manifests(
        block: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Self {
        let mut block = block.clone();
        if version.is_some_and(|version| version.major == 2 && version.minor >= 4) {
            let files =
                [("config_path", "KUBE_CONFIG_PATH"), ("config_paths", "KUBE_CONFIG_PATHS")];
            for (argument, variable) in OVERRIDES.iter().chain(&files) {
                if *argument != "username" && environment.get(variable).is_some() {
                    block.remove(*argument);
                }
            }
            // It reads KUBE_USERNAME, not KUBE_USER, and looks for the user's argument under a
            // name that the schema does not have.
            let username = environment.get("KUBE_USERNAME");
            let username = username.or(block.get("username").and_then(Value::as_str));
            block.insert("username".into(), username.unwrap_or_default().into());
            block.remove("config_context_auth_info");
        }
        Self::provider(&block, version, environment)
    }

    /// The same files with another context, and nothing over it.
    #[must_use]
    pub fn with_context(self, context: &str) -> Self {
        Self { overrides: [("config_context", context.to_owned())].into(), exec: None, ..self }
    }

    /// Whether any kubeconfig file is named.
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub(super) fn get(&self, argument: &str) -> Option<&str> {
        self.overrides.get(argument).map(String::as_str)
    }

    pub(super) fn is_insecure(&self) -> bool {
        self.get("insecure").is_some_and(is_true)
    }
}

/// Equal settings make the same connection, wherever they were named.
impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        (&self.files, &self.overrides, &self.exec) == (&other.files, &other.overrides, &other.exec)
    }
}

/// As Go parses a boolean.
fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn resolve(version: &str, block: Value, variables: &[(&str, &str)]) -> Settings {
        let version = version.parse().unwrap();
        Settings::provider(block.as_object().unwrap(), Some(&version), &Environment::of(variables))
    }

    #[test]
    fn each_major_version_reads_its_own_variables() {
        let variables =
            [("KUBECONFIG", "/kubectl"), ("KUBE_CONFIG_PATH", "/new"), ("HOME", "/home")];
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
            let (version, environment) = (version.parse().unwrap(), Environment::of(variables));
            Settings::manifests(block.as_object().unwrap(), Some(&version), &environment)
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
        assert_eq!(
            host("2.31.0", json!({"host": "k", "cluster_ca_certificate": "pem"})),
            "https://k"
        );
    }
}
