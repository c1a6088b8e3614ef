//! From a kubeconfig's user to credentials, with client-go's precedence.

mod credentials;
mod exec;
mod gcp;
mod program;

use std::path::Path;
use std::time::{Duration, SystemTime};

use preapply_core::unstable::Environment;

pub(super) use credentials::{Credentials, Identity};

use super::kubeconfig::{AuthProvider, Endpoint, User};
use super::unusable;
use crate::Error;
use crate::limits::read_file;

/// How long a token from a file is used before the file is read again, as in client-go.
const TOKEN_FILE_PERIOD: Duration = Duration::from_secs(60);

/// All that it takes to log in, as often as need be.
pub(super) struct Login {
    pub(super) user: User,
    pub(super) endpoint: Endpoint,
    pub(super) environment: Environment,
    /// How long a plugin may take.
    pub(super) patience: Duration,
    /// Where the settings came from, for the user.
    pub(super) source: String,
}

impl Login {
    /// Reads files and runs plugins. `previous` has expired or was refused.
    pub(super) async fn credentials(
        &self,
        previous: Option<&Credentials>,
    ) -> Result<Credentials, Error> {
        let user = &self.user;
        let mut credentials = self.given(previous).map_err(|why| unusable(&self.source, why))?;
        let has_header = credentials.token.is_some() || credentials.basic.is_some();
        match (&user.exec, &user.auth_provider) {
            (Some(_), Some(_)) => {
                return Err(unusable(&self.source, "both exec and auth-provider are set"));
            }
            (Some(exec), None) if !has_header && credentials.identity.is_none() => {
                credentials = exec::run(exec, self).await?;
            }
            (None, Some(provider)) if !has_header => {
                let provided = self.provided(provider, previous.is_some()).await?;
                credentials = Credentials { identity: credentials.identity, ..provided };
            }
            _ => {}
        }
        Ok(credentials)
    }

    /// What the settings hold, or name a file for.
    fn given(&self, previous: Option<&Credentials>) -> Result<Credentials, String> {
        let user = &self.user;
        let mut given = Credentials { token: user.token.clone(), ..Credentials::default() };
        if let Some(path) = &user.token_file {
            // The file may be in the middle of a rotation.
            let last = previous.and_then(|previous| previous.token.clone()).or(given.token);
            given.token = Some(read_token(path).or_else(|why| last.ok_or(why))?);
            given.expiry = Some(SystemTime::now() + TOKEN_FILE_PERIOD);
        }
        given.basic =
            user.username.clone().map(|name| (name, user.password.clone().unwrap_or_default()));
        if given.token.is_some() && user.username.as_ref().or(user.password.as_ref()).is_some() {
            return Err("both a token and a username or password are set".into());
        }
        if let Some(certificate) = user.certificate()? {
            let key = user.key()?.ok_or("the client certificate has no client key")?;
            given.identity = Some(Identity { certificate, key });
        }
        Ok(given)
    }

    async fn provided(
        &self,
        provider: &AuthProvider,
        is_renewal: bool,
    ) -> Result<Credentials, Error> {
        let why = match (provider.name.as_str(), provider.config.get("id-token")) {
            ("gcp", _) => return gcp::token(&provider.config, is_renewal, self).await,
            ("oidc", Some(token)) => {
                return Ok(Credentials { token: Some(token.clone()), ..Credentials::default() });
            }
            // A refresh token may be good for one use, and the new one would have to be saved.
            ("oidc", None) => "the oidc auth-provider has no id-token; run any kubectl command, \
                               which gets and saves one"
                .into(),
            (name, _) => format!(
                "the auth-provider \"{name}\" is not supported, nor by today's kubectl; use an \
                 exec plugin, such as kubelogin for Azure"
            ),
        };
        Err(unusable(&self.source, why))
    }
}

fn read_token(path: &Path) -> Result<String, String> {
    let bytes = read_file(path)
        .map_err(|error| format!("cannot read the tokenFile {}: {error}", path.display()))?;
    match String::from_utf8_lossy(&bytes).trim() {
        "" => Err(format!("the tokenFile {} is empty", path.display())),
        token => Ok(token.into()),
    }
}
