//! The sections of a kubeconfig, with client-go's meanings. They hold credentials, so no `Debug`.
//!
//! kube's own types are stricter than client-go, and one unused entry would spoil a whole file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::read_file;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Context {
    pub(crate) cluster: String,
    pub(crate) user: String,
    pub(crate) namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct Cluster {
    pub(crate) server: String,
    pub(crate) tls_server_name: Option<String>,
    pub(crate) insecure_skip_tls_verify: bool,
    pub(crate) certificate_authority: Option<PathBuf>,
    pub(crate) certificate_authority_data: Option<String>,
    pub(crate) proxy_url: Option<String>,
    pub(crate) extensions: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub(crate) struct User {
    pub(crate) client_certificate: Option<PathBuf>,
    pub(crate) client_certificate_data: Option<String>,
    pub(crate) client_key: Option<PathBuf>,
    pub(crate) client_key_data: Option<String>,
    pub(crate) token: Option<String>,
    #[serde(rename = "tokenFile")]
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) username: Option<String>,
    pub(crate) password: Option<String>,
    pub(crate) auth_provider: Option<AuthProvider>,
    pub(crate) exec: Option<Exec>,
    #[serde(rename = "as")]
    pub(crate) as_user: Option<String>,
    pub(crate) as_uid: Option<String>,
    pub(crate) as_groups: Vec<String>,
    pub(crate) as_user_extra: BTreeMap<String, Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct AuthProvider {
    pub(crate) name: String,
    pub(crate) config: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exec {
    pub(crate) api_version: String,
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: Vec<Variable>,
    pub(crate) install_hint: Option<String>,
    pub(crate) provide_cluster_info: bool,
    pub(crate) interactive_mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) value: String,
}

/// A cluster as a credential plugin is told of it: whole, with no file to read.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct Endpoint {
    pub(crate) server: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate_authority_data: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proxy_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    config: Option<Value>,
}

impl Cluster {
    /// Makes paths start from the folder of the file that named them.
    pub(super) fn anchor(&mut self, dir: &Path) {
        self.certificate_authority.iter_mut().for_each(|path| *path = dir.join(&path));
    }

    pub(crate) fn authority(&self) -> Result<Option<Vec<u8>>, String> {
        pem("certificate-authority", &self.certificate_authority, &self.certificate_authority_data)
    }

    pub(crate) fn endpoint(&self, authority: Option<&[u8]>) -> Endpoint {
        let is_for_plugins = |named: &&Value| named["name"] == "client.authentication.k8s.io/exec";
        Endpoint {
            server: self.server.clone(),
            tls_server_name: self.tls_server_name.clone(),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify,
            certificate_authority_data: authority.map(|pem| BASE64_STANDARD.encode(pem)),
            proxy_url: self.proxy_url.clone(),
            config: self.extensions.iter().find(is_for_plugins).map(|it| it["extension"].clone()),
        }
    }
}

impl User {
    /// Makes paths start from the folder of the file that named them.
    pub(super) fn anchor(&mut self, dir: &Path) {
        let paths = [&mut self.client_certificate, &mut self.client_key, &mut self.token_file];
        paths.into_iter().flatten().for_each(|path| *path = dir.join(&path));
        if let Some(exec) = &mut self.exec
            && exec.command.contains(std::path::is_separator)
        {
            exec.command = dir.join(&exec.command).display().to_string();
        }
    }

    pub(crate) fn certificate(&self) -> Result<Option<Vec<u8>>, String> {
        pem("client-certificate", &self.client_certificate, &self.client_certificate_data)
    }

    pub(crate) fn key(&self) -> Result<Option<Vec<u8>>, String> {
        pem("client-key", &self.client_key, &self.client_key_data)
    }
}

fn pem(
    field: &str,
    path: &Option<PathBuf>,
    data: &Option<String>,
) -> Result<Option<Vec<u8>>, String> {
    match (path, data) {
        (None, None) => Ok(None),
        (Some(path), None) => read_file(path)
            .map(Some)
            .map_err(|error| format!("cannot read the {field} {}: {error}", path.display())),
        (None, Some(data)) => BASE64_STANDARD
            .decode(data.split_whitespace().collect::<String>())
            .map(Some)
            .map_err(|_| format!("{field}-data is not base64")),
        (Some(_), Some(_)) => Err(format!("both {field} and {field}-data are set")),
    }
}
