//! The list of rules. Each has its text in `explain/`, and its logic in `rules/`.

use std::{fmt, str::FromStr};

use crate::rules::{self, Check};

macro_rules! rules {
    ($($variant:ident, $id:literal, $check:expr, $summary:literal;)*) => {
        /// A kind of problem that preapply knows.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $summary] $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$variant,)*].into_iter()
            }

            /// The id used in reports and by `--skip`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            /// One sentence on when the rule applies.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// The error that people see, its cause and the repair, in Markdown.
            pub fn explanation(self) -> &'static str {
                match self { $(Self::$variant => include_str!(concat!("../explain/", $id, ".md")),)* }
            }

            /// `None` for a rule that reports on the run itself, not on the plan, state and cluster.
            pub(crate) fn check(self) -> Option<Check> {
                match self { $(Self::$variant => $check,)* }
            }
        }
    };
}

rules! {
    AlreadyExists, "already-exists", Some(rules::already_exists::check),
        "The plan creates an object that is already in the cluster.";
    DefaultAccountRace, "default-account-race", Some(rules::default_account_race::check),
        "Something needs a namespace's default account, and nothing waits for it.";
    TokenWait, "token-wait", Some(rules::token_wait::check),
        "A provider below 2.13 will wait for a token that Kubernetes 1.24+ never makes.";
    FailedCreate, "failed-create", Some(rules::failed_create::check),
        "A create never finished, and left a live object with half an entry.";
    DefaultSecretName, "default-secret-name", Some(rules::default_secret_name::check),
        "An account's default_secret_name is stale, or is read though no token will exist.";
    AutomountDefault, "automount-default", Some(rules::automount_default::check),
        "Provider 1.x turns token mounting off where the configuration does not mention it.";
    AutomountMismatch, "automount-mismatch", Some(rules::automount_mismatch::check),
        "The configuration turns token mounting off, but that never reaches the cluster.";
    TokenBeforeAccount, "token-before-account", Some(rules::token_before_account::check),
        "A token Secret may be created before its account, and be deleted for it.";
    Renamed, "renamed", Some(rules::renamed::check),
        "One live object changes address, and the plan would destroy it.";
    NullIdentity, "null-identity", Some(rules::null_identity::check),
        "A failed create stored an identity of nulls, and every plan now fails.";
    TerminatingNamespace, "terminating-namespace", Some(rules::terminating_namespace::check),
        "The plan needs a namespace that is being deleted.";
    LegacyToken, "legacy-token", Some(rules::legacy_token::check),
        "An account lists a token that Kubernetes will invalidate, or already has.";
    ClusterUnknown, "cluster-unknown", Some(rules::cluster_unknown::check),
        "The provider's connection is known only after the apply.";
    WrongCluster, "wrong-cluster", None,
        "The state describes another cluster than the one that answers.";
    StateLocked, "state-locked", None,
        "Someone else holds the state lock.";
    StateChanged, "state-changed", None,
        "The state has moved on, and writing to it would lose that work.";
    ErroredState, "errored-state", None,
        "An apply could not save its state, and left it in errored.tfstate.";
    PlanChanged, "plan-changed", None,
        "Today's plan asks for more than the approved one did.";
    NotReady, "not-ready", None,
        "A wait ran out.";
}

/// Text that is not the id of a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no rule is called `{0}`; `preapply explain` lists them")]
pub struct UnknownRule(String);

impl FromStr for Rule {
    type Err = UnknownRule;

    fn from_str(id: &str) -> Result<Self, UnknownRule> {
        Self::all().find(|rule| rule.id() == id).ok_or_else(|| UnknownRule(id.into()))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl serde::Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

impl<'de> serde::Deserialize<'de> for Rule {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
