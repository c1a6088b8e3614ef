//! Every test runs all the rules, so each also shows that the others stay silent.

mod ahead;
mod already_exists;
mod automount;
mod claims;
mod cluster_unknown;
mod consent;
mod default_account_race;
mod default_secret_name;
mod dry_run;
mod entries;
mod expect;
mod explained;
mod failed_create;
mod healthy;
mod judge;
mod layers;
mod legacy_token;
mod null_identity;
mod releases;
mod renamed;
mod scene;
mod terminating_namespace;
mod token_before_account;
mod token_wait;
mod values;
mod wrong_cluster;

mod prelude {
    pub(super) use serde_json::{Value, json};

    pub(super) use super::scene::*;
    pub(super) use super::values::*;
    pub(super) use crate::model::*;
}
