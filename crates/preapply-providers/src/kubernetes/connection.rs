//! How each version of the provider gets from its block to a connection.

use preapply_core::unstable::{Environment, Settings};
use semver::Version;
use serde_json::{Map, Value};

use crate::block::{Block, DEFAULT_FILE, Insecure, OVERRIDES};

/// What `version` of the kubernetes provider makes of a `block`'s arguments. `None` is a
/// current one.
pub(super) fn settings(
    block: &Map<String, Value>,
    version: Option<&Version>,
    environment: &Environment,
) -> Settings {
    let is_below = |major, minor| crate::types::is_below(version, major, minor);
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
    // Provider 1.x looks for its default file, and does without it.
    settings.are_files_optional = is_below(2, 0) && settings.get("host").is_some();
    settings
}

/// What `kubernetes_manifest` makes of the same block. It connects by itself, and from 2.4 to
/// 2.38 lets a variable beat its argument, so one block can lead to two clusters.
pub(super) fn manifest_settings(
    block: &Map<String, Value>,
    version: Option<&Version>,
    environment: &Environment,
) -> Settings {
    let mut block = block.clone();
    if version.is_some_and(|version| version.major == 2 && version.minor >= 4) {
        let files = [("config_path", "KUBE_CONFIG_PATH"), ("config_paths", "KUBE_CONFIG_PATHS")];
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
    settings(&block, version, environment)
}
