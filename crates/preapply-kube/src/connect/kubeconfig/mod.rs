//! Picks a cluster and a user from kubeconfig files and lays the overrides on them, as client-go does.

mod files;
mod sections;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_core::unstable::{Environment, Settings};
use serde_json::Value;

use files::Files;
pub(super) use sections::{AuthProvider, Cluster, Endpoint, Exec, User};
use sections::{Context, Variable};

use crate::Error;

const POD_CREDENTIALS: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

#[derive(Default)]
pub(super) struct Resolved {
    pub(super) cluster: Cluster,
    pub(super) user: User,
    pub(super) namespace: String,
    /// Why this server, for the user.
    pub(super) source: String,
}

pub(super) fn resolve(settings: &Settings, environment: &Environment) -> Result<Resolved, Error> {
    let mut settings = settings.clone();
    settings.files.retain(|file| !settings.are_files_optional || file.exists());
    let settings = &settings;
    let mut resolved = match (settings.has_files(), settings.get("host")) {
        (true, _) => select(&Files::load(&settings.files)?, settings)?,
        (false, Some(_)) => Resolved::default(),
        (false, None) => in_cluster(settings, environment)?,
    };
    if settings.get("host").is_some() {
        resolved.source.clone_from(&settings.origin);
    }
    if resolved.namespace.is_empty() {
        resolved.namespace = "default".into();
    }
    override_cluster(&mut resolved.cluster, settings);
    override_user(&mut resolved.user, settings);
    Ok(resolved)
}

fn select(files: &Files, settings: &Settings) -> Result<Resolved, Error> {
    let paths: Vec<String> = settings.files.iter().map(|file| file.display().to_string()).collect();
    let paths = format!("{} ({})", paths.join(", "), settings.origin);
    let lacks = |what: &str, name: &str| {
        Error::Settings(format!(
            "{paths} has no {what} \"{name}\". Correct it, or pass --kubeconfig and --context"
        ))
    };

    let name = settings.get("config_context").or(files.current_context()).unwrap_or_default();
    let context = match files.find::<Context>("context", name)? {
        Some((context, _)) => context,
        None if !name.is_empty() => return Err(lacks("context", name)),
        None if settings.get("host").or(settings.get("config_context_cluster")).is_some() => {
            Context::default()
        }
        None => {
            return Err(Error::Settings(format!("{paths} has no current context. Pass --context")));
        }
    };
    let mut resolved = Resolved {
        namespace: context.namespace.unwrap_or_default(),
        source: format!("context \"{name}\" of {paths}"),
        ..Resolved::default()
    };

    let cluster_name = settings.get("config_context_cluster").unwrap_or(&context.cluster);
    if let Some((cluster, dir)) = files.find("cluster", cluster_name)? {
        resolved.cluster = cluster;
        resolved.cluster.anchor(dir);
    } else if settings.get("host").is_none() {
        return Err(lacks("cluster", cluster_name));
    }

    let user_name = settings.get("config_context_auth_info").unwrap_or(&context.user);
    let has_own_credentials = settings.exec.is_some()
        || ["token", "client_certificate", "username"]
            .iter()
            .any(|name| settings.get(name).is_some());
    if let Some((user, dir)) = files.find("user", user_name)? {
        resolved.user = user;
        resolved.user.anchor(dir);
    } else if !user_name.is_empty() && !has_own_credentials && is_https(&resolved, settings) {
        // Carrying on anonymously would end in a puzzling 403.
        return Err(lacks("user", user_name));
    }
    Ok(resolved)
}

fn is_https(resolved: &Resolved, settings: &Settings) -> bool {
    settings.get("host").unwrap_or(&resolved.cluster.server).starts_with("https://")
}

/// Only when nothing else was named: a typo must never select the runner's own cluster.
fn in_cluster(settings: &Settings, environment: &Environment) -> Result<Resolved, Error> {
    let file = |name: &str| Path::new(POD_CREDENTIALS).join(name);
    let address =
        environment.get("KUBERNETES_SERVICE_HOST").zip(environment.get("KUBERNETES_SERVICE_PORT"));
    let Some((host, port)) = address.filter(|_| file("token").exists()) else {
        let message = "no cluster is configured, by a provider block or by KUBE_CONFIG_PATH \
                       (provider 2 and later ignore KUBECONFIG). Pass --kubeconfig";
        return Err(Error::Settings(message.into()));
    };
    let host = if host.contains(':') { format!("[{host}]") } else { host.into() };
    Ok(Resolved {
        cluster: Cluster {
            server: format!("https://{host}:{port}"),
            certificate_authority: Some(file("ca.crt")),
            ..Cluster::default()
        },
        user: User {
            token_file: settings.get("token").is_none().then(|| file("token")),
            ..User::default()
        },
        namespace: std::fs::read_to_string(file("namespace")).unwrap_or_default(),
        source: "this pod's own account, as nothing else is configured".into(),
    })
}

fn override_cluster(cluster: &mut Cluster, settings: &Settings) {
    let get = |argument| settings.get(argument).map(str::to_owned);
    if let Some(host) = get("host") {
        (cluster.server, cluster.tls_server_name) = (host, None);
    }
    let authority = settings.get("cluster_ca_certificate").map(|pem| BASE64_STANDARD.encode(pem));
    if authority.is_some() || settings.is_insecure() {
        cluster.certificate_authority = None;
        cluster.certificate_authority_data = authority;
        cluster.insecure_skip_tls_verify = settings.is_insecure();
    }
    cluster.tls_server_name = get("tls_server_name").or(cluster.tls_server_name.take());
    // The provider's proxy is only a default: the kubeconfig's wins.
    cluster.proxy_url = cluster.proxy_url.take().or(get("proxy_url"));
}

fn override_user(user: &mut User, settings: &Settings) {
    let get = |argument| settings.get(argument).map(str::to_owned);
    let encoded = |argument| settings.get(argument).map(|pem| BASE64_STANDARD.encode(pem));
    user.token = get("token").or(user.token.take());
    user.username = get("username").or(user.username.take());
    user.password = get("password").or(user.password.take());
    if let Some(data) = encoded("client_certificate") {
        (user.client_certificate, user.client_certificate_data) = (None, Some(data));
    }
    if let Some(data) = encoded("client_key") {
        (user.client_key, user.client_key_data) = (None, Some(data));
    }
    user.exec = settings.exec.as_ref().map(exec_of_block).or(user.exec.take());
}

fn exec_of_block(block: &Value) -> Exec {
    // Terraform converts numbers and booleans where the schema wants strings.
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let variables = block["env"].as_object().into_iter().flatten();
    Exec {
        api_version: text(&block["api_version"]),
        command: text(&block["command"]),
        args: block["args"].as_array().into_iter().flatten().map(text).collect(),
        env: variables
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| Variable { name: name.clone(), value: text(value) })
            .collect(),
        interactive_mode: Some("IfAvailable".into()),
        ..Exec::default()
    }
}
