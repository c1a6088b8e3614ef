//! Runs a credential plugin once, with a deadline. kube would run it three times, with none.

use std::io::{ErrorKind, IsTerminal};
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, Cluster, ExecAuthCluster, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use super::Environment;
use crate::Error;

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

/// Replaces the plugin of `user`, if it has one, with the credentials that it gives.
pub(super) async fn log_in(
    user: &mut AuthInfo,
    cluster: &Cluster,
    environment: &Environment,
    patience: Duration,
) -> Result<(), Error> {
    // As in client-go, credentials that are already there win.
    let has_credentials =
        user.token.is_some() || user.token_file.is_some() || user.username.is_some();
    let Some(exec) = user.exec.take().filter(|_| !has_credentials) else { return Ok(()) };
    let program = exec.command.unwrap_or_default();
    let failure = |problem: String| Error::Plugin { command: program.clone(), problem };

    let is_interactive =
        std::io::stdin().is_terminal() && exec.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut info = json!({
        "apiVersion": exec.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": is_interactive},
    });
    if exec.provide_cluster_info {
        info["spec"]["cluster"] = json!(ExecAuthCluster::try_from(cluster).ok());
    }
    // A plugin's output may hold credentials, so only a person at a terminal sees any of it.
    let terminal = || if is_interactive { Stdio::inherit() } else { Stdio::null() };
    let path = if program.contains(std::path::is_separator) {
        environment.dir.join(&program)
    } else {
        program.clone().into()
    };
    let mut command = tokio::process::Command::new(path);
    command
        .args(exec.args.unwrap_or_default())
        .envs(
            exec.env
                .iter()
                .flatten()
                .filter_map(|variable| variable.get("name").zip(variable.get("value"))),
        )
        .env("KUBERNETES_EXEC_INFO", info.to_string())
        .current_dir(&environment.dir)
        .stdin(terminal())
        .stderr(terminal())
        .stdout(Stdio::piped())
        .kill_on_drop(true);

    let run = async { command.spawn()?.wait_with_output().await };
    let output = match tokio::time::timeout(patience, run).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) if error.kind() == ErrorKind::NotFound => {
            return Err(failure("was not found; install it, or put it on PATH".into()));
        }
        Ok(Err(error)) => return Err(failure(format!("could not be run: {error}"))),
        Err(_) => {
            return Err(failure(format!(
                "timed out after {patience:?}; it may be waiting for a login"
            )));
        }
    };
    if !output.status.success() {
        return Err(failure(format!(
            "failed ({}); run it yourself to see why, as its output may hold secrets",
            output.status
        )));
    }
    let status = serde_json::from_slice::<ExecCredential>(&output.stdout)
        .map(|credential| credential.status)
        .ok();
    let status =
        status.filter(|status| status.token.is_some() || status.client_certificate_data.is_some());
    let status = status.ok_or_else(|| {
        failure("printed no credentials; run it yourself to see what it prints".into())
    })?;

    user.token = status.token.map(Into::into);
    if let Some((certificate, key)) = status.client_certificate_data.zip(status.client_key_data) {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
    }
    Ok(())
}
