//! What the providers have in common: arguments, each with a variable that stands in for it.

use std::path::PathBuf;

use preapply_core::unstable::{Environment, Settings, is_true};

use serde_json::{Map, Value};

/// The provider's arguments that go over a kubeconfig, and the variable that stands in for each.
pub(crate) const OVERRIDES: &[(&str, &str)] = &[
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

pub(crate) const DEFAULT_FILE: Option<&str> = Some("~/.kube/config");

/// The arguments that name kubeconfig files.
pub(crate) const FILE_ARGUMENTS: &[&str] = &["config_path", "config_paths", "load_config_file"];

/// Kubeconfig files, and where they were named.
pub(crate) type Files = (Vec<PathBuf>, &'static str);

pub(crate) struct Block<'a> {
    pub(crate) arguments: &'a Map<String, Value>,
    pub(crate) environment: &'a Environment,
}

/// Whether `insecure` makes a host without a scheme HTTPS, or plain HTTP.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Insecure {
    MeansHttps,
    MeansHttp,
}

impl Block<'_> {
    /// The `config_path`, or else the first of `variables`, or else `default`. None if it is empty.
    pub(crate) fn path(&self, variables: &[&'static str], default: Option<&str>) -> Option<Files> {
        let default = default.map(|path| (path.to_owned(), "the provider's default"));
        let (path, origin) = self.setting("config_path", variables).or(default)?;
        (!path.is_empty()).then(|| (vec![path.into()], origin))
    }

    pub(crate) fn paths(&self) -> Option<Files> {
        let listed = self.arguments.get("config_paths")?.as_array()?;
        let paths: Vec<PathBuf> = listed.iter().filter_map(Value::as_str).map(Into::into).collect();
        (!paths.is_empty()).then_some((paths, "the provider block"))
    }

    pub(crate) fn paths_from_variable(&self) -> Option<Files> {
        let paths = self.environment.paths("KUBE_CONFIG_PATHS");
        (!paths.is_empty()).then_some((paths, "KUBE_CONFIG_PATHS"))
    }

    /// The files as the kubernetes provider has chosen them since 2.0.
    pub(crate) fn files(&self) -> Option<Files> {
        self.path(&["KUBE_CONFIG_PATH"], None).or(self.paths()).or(self.paths_from_variable())
    }

    pub(crate) fn loads_config_file(&self) -> bool {
        self.setting("load_config_file", &["KUBE_LOAD_CONFIG_FILE"])
            .is_none_or(|(flag, _)| is_true(&flag))
    }

    pub(crate) fn exec(&self) -> Option<&Map<String, Value>> {
        nested(self.arguments, "exec")
    }

    /// Everything else over these `files`.
    pub(crate) fn settings(&self, files: Option<Files>, insecure: Insecure) -> Settings {
        let (files, origin) = files.unwrap_or_default();
        let mut settings = Settings {
            files: files.iter().map(|path| self.environment.resolve(path)).collect(),
            exec: self.exec().cloned().map(Value::Object),
            origin: origin.into(),
            ..Settings::default()
        };
        for &(argument, variable) in OVERRIDES {
            let Some((value, origin)) = self.setting(argument, &[variable]) else { continue };
            if !value.is_empty() {
                settings.overrides.insert(argument, value);
                if argument == "host" {
                    settings.origin = origin.into();
                }
            }
        }

        let is_https = if settings.is_insecure() {
            insecure == Insecure::MeansHttps
        } else {
            settings.get("cluster_ca_certificate").or(settings.get("client_certificate")).is_some()
        };
        if let Some(host) = settings.overrides.get_mut("host").filter(|host| !host.contains("://"))
        {
            host.insert_str(0, if is_https { "https://" } else { "http://" });
        }
        settings
    }

    /// A value and where it was set. An argument beats its variables even when it is empty.
    fn setting(
        &self,
        argument: &str,
        variables: &[&'static str],
    ) -> Option<(String, &'static str)> {
        match self.arguments.get(argument) {
            Some(Value::String(text)) => Some((text.clone(), "the provider block")),
            Some(Value::Bool(flag)) => Some((flag.to_string(), "the provider block")),
            _ => variables
                .iter()
                .find_map(|&variable| Some((self.environment.get(variable)?.to_owned(), variable))),
        }
    }
}

/// A nested block, which arrives as a list of one, or an attribute that is an object.
pub(crate) fn nested<'a>(
    block: &'a Map<String, Value>,
    name: &str,
) -> Option<&'a Map<String, Value>> {
    let value = block.get(name)?;
    value.get(0).unwrap_or(value).as_object()
}
