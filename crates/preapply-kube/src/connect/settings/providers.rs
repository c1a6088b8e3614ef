//! How each provider, in each version, gets from its block to a connection.

use semver::Version;
use serde_json::{Map, Value};

use super::block::{Block, Insecure, OVERRIDES, nested};
use super::{Environment, Settings};

const DEFAULT_FILE: Option<&str> = Some("~/.kube/config");

impl Settings {
    /// What `version` of the kubernetes provider makes of a `block`'s arguments. `None` is a
    /// current one.
    pub fn provider(
        block: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Self {
        let is_below = |major, minor| {
            version.is_some_and(|version| (version.major, version.minor) < (major, minor))
        };
        let block = Block { arguments: block, environment };
        let files = if is_below(2, 0) {
            block
                .path(&["KUBE_CONFIG", "KUBECONFIG"], DEFAULT_FILE)
                .filter(|_| block.loads_config_file())
        } else {
            block.files()
        };
        let insecure = if is_below(2, 31) { Insecure::MeansHttps } else { Insecure::MeansHttp };
        let mut settings = block.settings(files, insecure);
        settings.overrides.retain(|&argument, _| match argument {
            "proxy_url" => !is_below(2, 5),
            "tls_server_name" => !is_below(2, 22),
            _ => true,
        });
        if is_below(2, 0) && settings.get("host").is_some() {
            // Provider 1.x looks for its default file, and does without it.
            settings.files.retain(|file| file.exists());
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

    /// What `version` of the helm provider makes of its whole `block`. `None` is a current one.
    pub fn helm(
        block: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Self {
        let empty = Map::new();
        let block = Block { arguments: nested(block, "kubernetes").unwrap_or(&empty), environment };
        let files = if version.is_some_and(|version| version.major < 3) {
            block.files()
        } else {
            let both = block.path(&["KUBE_CONFIG_PATH"], None).into_iter().chain(block.paths());
            let merged = both.reduce(|(one, origin), (more, _)| ([one, more].concat(), origin));
            block.paths_from_variable().or(merged)
        };
        block.settings(files, Insecure::MeansHttps)
    }

    /// What the kubectl provider, alekc's or gavinbunney's, makes of a `block`'s arguments.
    pub fn kubectl_provider(block: &Map<String, Value>, environment: &Environment) -> Self {
        let block = Block { arguments: block, environment };
        let files = block
            .path(&["KUBE_CONFIG", "KUBECONFIG", "KUBE_CONFIG_PATH"], DEFAULT_FILE)
            .or(block.paths())
            .or(block.paths_from_variable())
            .filter(|_| block.loads_config_file() && block.exec().is_none());
        block.settings(files, Insecure::MeansHttps)
    }
}
