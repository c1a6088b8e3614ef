//! Finds an account's token with as few permissions as the cluster allows.

use preapply_core::ObjectId;
use preapply_core::unstable::{Denied, token_name};

use super::progress::Progress;
use crate::Error;
use crate::api::Api;

/// Reads the tokens that the account lists, and the one that preapply would make. If none will
/// do, lists the namespace's.
pub(super) async fn read_tokens(
    api: &Api,
    namespace: &str,
    progress: &mut Progress,
) -> Result<(), Error> {
    let own = progress.account.as_ref().map(token_name);
    let listed = progress.account.iter().flat_map(|account| &account.secrets).chain(&own);
    let listed: Vec<ObjectId> =
        listed.map(|name| ObjectId::new("v1", "Secret", Some(namespace), name)).collect();
    let answers = api.read(&listed).await?;
    let denied: Option<Denied> = answers.values().find_map(|answer| answer.as_ref().err().cloned());
    progress.tokens = answers.into_values().flatten().flatten().collect();
    if progress.missing(true).is_none() {
        return Ok(());
    }
    match (api.tokens(namespace).await?, denied) {
        (Ok(tokens), _) => progress.tokens = tokens,
        (Err(_), Some(denied)) => return Err(denied.into()),
        // It is there, and only has to be filled in.
        (Err(_), None)
            if progress.tokens.iter().any(|token| Some(&token.metadata.name) == own.as_ref()) => {}
        // Before 1.24 the token will be listed, so `get` is enough. After, only a list finds it.
        (Err(denied), None) if api.version().await?.minor >= 24 => return Err(denied.into()),
        (Err(_), None) => {}
    }
    Ok(())
}
