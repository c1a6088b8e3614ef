//! Loads kubeconfig files and lays the overrides on them, as client-go does.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use serde_json::{Value, json};

use super::{Environment, Settings};
use crate::Error;

const POD_CREDENTIALS: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

#[derive(Default)]
pub(super) struct Resolved {
    pub(super) cluster: Cluster,
    pub(super) user: AuthInfo,
    pub(super) namespace: String,
    /// Why this server, for the user.
    pub(super) source: String,
}

pub(super) fn resolve(settings: &Settings, environment: &Environment) -> Result<Resolved, Error> {
    let mut resolved = match (settings.has_files(), settings.get("host")) {
        (true, _) => select(load(&settings.files)?, settings)?,
        (false, Some(_)) => Resolved::default(),
        (false, None) => in_cluster(environment)?,
    };
    if settings.get("host").is_some() {
        resolved.source.clone_from(&settings.origin);
    }
    if resolved.namespace.is_empty() {
        resolved.namespace = "default".into();
    }
    override_cluster(&mut resolved.cluster, settings);
    override_user(&mut resolved.user, settings)?;
    Ok(resolved)
}

/// Among several files a missing one is skipped, as kubectl does. The first definition wins.
fn load(files: &[PathBuf]) -> Result<Kubeconfig, Error> {
    let mut present: Vec<&PathBuf> = files.iter().filter(|file| file.exists()).collect();
    if present.is_empty() {
        present.extend(files.first());
    }
    present.into_iter().try_fold(Kubeconfig::default(), |mut merged, file| {
        merged.current_context.take_if(|context| context.is_empty());
        Kubeconfig::read_from(file).and_then(|next| merged.merge(next)).map_err(|error| {
            let cause = match error {
                KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
                // The parser's message quotes the file, credentials and all.
                _ => "it is not a valid kubeconfig".into(),
            };
            Error::Settings(format!(
                "cannot load the kubeconfig {}: {cause}. Correct it, or pass --kubeconfig",
                file.display()
            ))
        })
    })
}

fn select(config: Kubeconfig, settings: &Settings) -> Result<Resolved, Error> {
    let files: Vec<String> = settings.files.iter().map(|file| file.display().to_string()).collect();
    let files = format!("{} ({})", files.join(", "), settings.origin);
    let lacks = |what: &str, name: &str| {
        Error::Settings(format!(
            "{files} has no {what} \"{name}\". Correct it, or pass --kubeconfig and --context"
        ))
    };

    let name =
        settings.get("config_context").or(config.current_context.as_deref()).unwrap_or_default();
    let context = config
        .contexts
        .into_iter()
        .find(|context| context.name == name)
        .and_then(|named| named.context);
    let context = match context {
        Some(context) => context,
        None if !name.is_empty() => return Err(lacks("context", name)),
        None if settings.get("host").or(settings.get("config_context_cluster")).is_some() => {
            Default::default()
        }
        None => {
            return Err(Error::Settings(format!("{files} has no current context. Pass --context")));
        }
    };

    let cluster_name = settings.get("config_context_cluster").unwrap_or(&context.cluster);
    let cluster = match config
        .clusters
        .into_iter()
        .find(|cluster| cluster.name == cluster_name)
        .and_then(|named| named.cluster)
    {
        None if settings.get("host").is_none() => return Err(lacks("cluster", cluster_name)),
        cluster => cluster.unwrap_or_default(),
    };
    let user_name =
        settings.get("config_context_auth_info").or(context.user.as_deref()).unwrap_or_default();
    let has_own_credentials = settings.exec.is_some()
        || ["token", "client_certificate", "username"]
            .iter()
            .any(|name| settings.get(name).is_some());
    let user = match config.auth_infos.into_iter().find(|user| user.name == user_name) {
        // Carrying on anonymously would end in a puzzling 403.
        None if !user_name.is_empty() && !has_own_credentials => {
            return Err(lacks("user", user_name));
        }
        user => user.and_then(|named| named.auth_info).unwrap_or_default(),
    };
    Ok(Resolved {
        cluster,
        user,
        namespace: context.namespace.unwrap_or_default(),
        source: format!("context \"{name}\" of {files}"),
    })
}

/// Only when nothing else was named: a typo must never select the runner's own cluster.
fn in_cluster(environment: &Environment) -> Result<Resolved, Error> {
    let file = |name: &str| format!("{POD_CREDENTIALS}/{name}");
    let address =
        environment.get("KUBERNETES_SERVICE_HOST").zip(environment.get("KUBERNETES_SERVICE_PORT"));
    let Some((host, port)) = address.filter(|_| Path::new(&file("token")).exists()) else {
        let message = "no cluster is configured, by a provider block or by KUBE_CONFIG_PATH \
                       (provider 2 and later ignore KUBECONFIG). Pass --kubeconfig";
        return Err(Error::Settings(message.into()));
    };
    let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
    Ok(Resolved {
        cluster: Cluster {
            server: Some(format!("https://{host}:{port}")),
            certificate_authority: Some(file("ca.crt")),
            ..Cluster::default()
        },
        user: AuthInfo { token_file: Some(file("token")), ..AuthInfo::default() },
        namespace: std::fs::read_to_string(file("namespace")).unwrap_or_default(),
        source: "this pod's own account, as nothing else is configured".into(),
    })
}

fn override_cluster(cluster: &mut Cluster, settings: &Settings) {
    let get = |argument| settings.get(argument).map(str::to_owned);
    if let Some(host) = get("host") {
        (cluster.server, cluster.tls_server_name) = (Some(host), None);
    }
    let authority = settings.get("cluster_ca_certificate").map(|pem| BASE64_STANDARD.encode(pem));
    if authority.is_some() || settings.is_insecure() {
        cluster.certificate_authority = None;
        cluster.certificate_authority_data = authority;
        cluster.insecure_skip_tls_verify = Some(settings.is_insecure());
    }
    cluster.tls_server_name = get("tls_server_name").or(cluster.tls_server_name.take());
    // The provider's proxy is only a default: the kubeconfig's wins.
    cluster.proxy_url = cluster.proxy_url.take().filter(|url| !url.is_empty()).or(get("proxy_url"));
}

fn override_user(user: &mut AuthInfo, settings: &Settings) -> Result<(), Error> {
    let get = |argument| settings.get(argument).map(str::to_owned);
    let encoded = |argument| settings.get(argument).map(|pem| BASE64_STANDARD.encode(pem));
    user.token = get("token").map(Into::into).or(user.token.take());
    user.username = get("username").or(user.username.take());
    user.password = get("password").map(Into::into).or(user.password.take());
    user.client_certificate_data =
        encoded("client_certificate").or(user.client_certificate_data.take());
    user.client_key_data = encoded("client_key").map(Into::into).or(user.client_key_data.take());

    if let Some(exec) = &settings.exec {
        // Terraform converts numbers and booleans where the schema wants strings.
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let variables =
            exec["env"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let config = json!({
            "apiVersion": exec["api_version"],
            "command": exec["command"],
            "args": exec["args"].as_array().into_iter().flatten().map(text).collect::<Vec<_>>(),
            "env": variables.map(|(name, value)| json!({"name": name, "value": text(value)})).collect::<Vec<_>>(),
        });
        let invalid = |_| {
            Error::Settings(
                "the provider's exec block is not valid. Correct it, or pass --kubeconfig".into(),
            )
        };
        user.exec = Some(serde_json::from_value(config).map_err(invalid)?);
    }
    Ok(())
}
