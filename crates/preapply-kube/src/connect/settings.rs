//! What this process's own surroundings say of a connection.

use std::path::Path;

use preapply_core::unstable::{Environment, Settings};

/// This process's variables. `dir` is where the provider would run.
pub fn current_environment(dir: &Path) -> Environment {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Environment::new(variables, dir)
}

/// What kubectl would use, unless that is nothing.
pub fn kubectl_settings(environment: &Environment) -> Option<Settings> {
    let (named, default) =
        (environment.paths("KUBECONFIG"), environment.resolve(Path::new("~/.kube/config")));
    let (files, origin) = match named.is_empty() {
        false => (named, "KUBECONFIG"),
        true => (default.exists().then(|| vec![default])?, "kubectl's default"),
    };
    Some(Settings { files, origin: origin.into(), ..Settings::default() })
}
