//! The long-lived token that preapply makes for an account.

use serde_json::{Value, json};

use crate::live::{Live, TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID, TOKEN_TYPE};

/// The same on every run, so that a retry finds the token and does not make another.
pub fn token_name(account: &Live) -> String {
    format!("{:.241}-token-{:.5}", account.metadata.name, account.metadata.uid)
}

/// A long-lived token for `account`. It is never listed in the account's `secrets`, because
/// Kubernetes expires those that are.
pub fn token_secret(account: &Live) -> Value {
    let metadata = &account.metadata;
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": TOKEN_TYPE,
        "metadata": {
            "name": token_name(account),
            "namespace": metadata.namespace,
            "annotations": {TOKEN_ACCOUNT_NAME: metadata.name, TOKEN_ACCOUNT_UID: metadata.uid},
        },
    })
}
