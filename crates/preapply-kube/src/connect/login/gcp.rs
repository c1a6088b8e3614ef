//! The `gcp` auth-provider, which client-go had until 1.25, and older providers therefore have.

use std::collections::BTreeMap;

use super::credentials::future_time;
use super::program::Program;
use super::{Credentials, Login};
use crate::Error;
use crate::connect::unusable;

pub(super) async fn token(
    config: &BTreeMap<String, String>,
    is_renewal: bool,
    login: &Login,
) -> Result<Credentials, Error> {
    let get = |key: &str| config.get(key).map(String::as_str);
    let of = |token: &str, expiry| Credentials {
        token: Some(token.into()),
        expiry,
        ..Credentials::default()
    };
    let saved = get("access-token").zip(get("expiry").and_then(future_time));
    let command = match (saved, get("cmd-path")) {
        (None, Some(command)) => command,
        (Some(_), Some(command)) if is_renewal => command,
        (Some((token, expiry)), _) => return Ok(of(token, Some(expiry))),
        (None, None) => {
            let why = "the gcp auth-provider has no cmd-path; use gke-gcloud-auth-plugin instead";
            return Err(unusable(&login.source, why));
        }
    };

    // Without `cmd-args`, the path is a whole command line.
    let (name, args) = match get("cmd-args") {
        Some(args) => (command, args),
        None => command.split_once(' ').unwrap_or((command, "")),
    };
    let program = Program { name, args: args.split_whitespace().collect(), ..Program::default() };
    let printed = program.run(login).await?;
    // gcloud writes only plain paths, such as `{.credential.access_token}`.
    let field = |key: &str, default: &str| {
        let path = get(key).unwrap_or(default).trim_matches(['{', '}', '$']).replace('.', "/");
        printed.pointer(&path)?.as_str()
    };
    let token = field("token-key", "{.access_token}")
        .ok_or_else(|| program.printed_nothing_usable("there is nothing at its token-key"))?;
    Ok(of(token, field("expiry-key", "{.token_expiry}").and_then(future_time)))
}
