//! The `ExecCredential` protocol, which is how EKS, GKE and AKS users log in.

use std::io::{self, IsTerminal};

use serde::Deserialize;
use serde_json::json;

use super::credentials::future_time;
use super::program::Program;
use super::{Credentials, Identity, Login};
use crate::Error;
use crate::connect::kubeconfig::Exec;
use crate::connect::{document, unusable};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExecCredential {
    api_version: Option<String>,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

pub(super) async fn run(exec: &Exec, login: &Login) -> Result<Credentials, Error> {
    let is_interactive = is_interactive(exec).map_err(|why| unusable(&login.source, why))?;
    let mut info = json!({
        "apiVersion": exec.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": is_interactive},
    });
    if exec.provide_cluster_info {
        info["spec"]["cluster"] = json!(login.endpoint);
    }
    let info = info.to_string();
    let variables = exec.env.iter().map(|it| (it.name.as_str(), it.value.as_str()));
    let program = Program {
        name: &exec.command,
        args: exec.args.iter().map(String::as_str).collect(),
        variables: variables.chain([("KUBERNETES_EXEC_INFO", info.as_str())]).collect(),
        is_interactive,
        install_hint: exec.install_hint.as_deref(),
    };
    let printed = program.run(login).await?;
    document::decode(&printed)
        .and_then(|printed| credentials(printed, exec))
        .map_err(|why| program.printed_nothing_usable(&why))
}

/// Also refuses the settings that client-go refuses.
fn is_interactive(exec: &Exec) -> Result<bool, &'static str> {
    if exec.command.is_empty() {
        return Err("exec has no command");
    }
    let default = match exec.api_version.strip_prefix("client.authentication.k8s.io/") {
        // Older providers still speak v1alpha1.
        Some("v1alpha1" | "v1beta1") => Some("IfAvailable"),
        Some("v1") => None,
        _ => return Err("exec's apiVersion is not client.authentication.k8s.io/v1 or /v1beta1"),
    };
    match (exec.interactive_mode.as_deref().or(default), io::stdin().is_terminal()) {
        (Some("Never"), _) => Ok(false),
        (Some("Always"), false) => {
            Err("exec's interactiveMode is Always, and standard input is not a terminal")
        }
        (Some("Always" | "IfAvailable"), is_terminal) => Ok(is_terminal),
        _ => Err("exec needs an interactiveMode of Never, IfAvailable or Always"),
    }
}

fn credentials(printed: ExecCredential, exec: &Exec) -> Result<Credentials, String> {
    let ExecCredential { api_version, status } = printed;
    if api_version.is_some_and(|version| version != exec.api_version) {
        return Err(format!("its apiVersion is not the configured {}", exec.api_version));
    }
    let identity = match (status.client_certificate_data, status.client_key_data) {
        (Some(certificate), Some(key)) => {
            Some(Identity { certificate: certificate.into(), key: key.into() })
        }
        (None, None) if status.token.is_some() => None,
        (None, None) => return Err("there is neither a token nor a certificate".into()),
        _ => return Err("a certificate and its key must come together".into()),
    };
    let expiry = status.expiration_timestamp.as_deref().and_then(future_time);
    Ok(Credentials { token: status.token, basic: None, identity, expiry })
}
