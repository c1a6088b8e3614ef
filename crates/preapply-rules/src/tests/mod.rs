//! Every test runs all the rules, so each also shows that the others stay silent.

mod ahead;
mod already_exists;
mod automount;
mod changes;
mod claims;
mod cluster_unknown;
mod consent;
mod default_account_race;
mod default_secret_name;
mod destroys_data;
mod drifted;
mod dry_run;
mod entries;
mod explained;
mod failed_create;
mod hand_over;
mod healthy;
mod highlights;
mod injected_secret;
mod layers;
mod legacy_token;
mod missing_crd;
mod null_identity;
mod plan_changed;
mod releases;
mod renamed;
mod scene;
mod secrecy;
mod shifts;
mod state_changed;
mod terminating_namespace;
mod token_before_account;
mod token_wait;
mod unreadable_entry;
mod values;
mod wrong_cluster;

mod prelude {
    pub(super) use serde_json::{Value, json};

    pub(super) use super::scene::*;
    pub(super) use super::values::*;
    pub(super) use preapply_core::unstable::*;
    pub(super) use preapply_core::*;
    pub(super) use preapply_helm::unstable::*;
    pub(super) use preapply_picture::unstable::Query;
    pub(super) use preapply_providers::unstable::helm::HELM;
}
