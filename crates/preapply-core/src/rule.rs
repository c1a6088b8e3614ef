//! The list of rules. Each has its text in `explain/`, and its logic in `preapply-rules`.

use std::{fmt, str::FromStr};

macro_rules! rules {
    ($($variant:ident, $id:literal, $summary:literal;)*) => {
        /// A kind of problem that preapply knows.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $summary] $variant,)*
        }

        /// The same, for a match that must not compile while it lacks a rule.
        #[derive(Clone, Copy)]
        pub enum KnownRule {
            $(#[doc = $summary] $variant,)*
        }

        impl From<Rule> for KnownRule {
            fn from(rule: Rule) -> Self {
                match rule { $(Rule::$variant => Self::$variant,)* }
            }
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
        }
    };
}

rules! {
    AlreadyExists, "already-exists",
        "The plan creates an object that is already in the cluster.";
    DefaultAccountRace, "default-account-race",
        "Something needs a namespace's default account, and nothing waits for it.";
    TokenWait, "token-wait",
        "A provider below 2.13 will wait for a token that Kubernetes 1.24+ never makes.";
    FailedCreate, "failed-create",
        "A create never finished, and left a live object with half an entry.";
    ReleaseStuck, "release-stuck",
        "A Helm release is pending or uninstalled, and the plan writes to it.";
    DefaultSecretName, "default-secret-name",
        "An account's default_secret_name is stale, or is read though no token will exist.";
    AutomountDefault, "automount-default",
        "Provider 1.x turns token mounting off where the configuration does not mention it.";
    AutomountMismatch, "automount-mismatch",
        "The configuration turns token mounting off, but that never reaches the cluster.";
    TokenBeforeAccount, "token-before-account",
        "A token Secret may be created before its account, and be deleted for it.";
    Renamed, "renamed",
        "One live object changes address, and the plan would destroy it.";
    DeclaredTwice, "declared-twice",
        "Two addresses create one object, or one deletes what another holds.";
    NullIdentity, "null-identity",
        "A failed create stored an identity of nulls, and every plan now fails.";
    UnreadableEntry, "unreadable-entry",
        "The provider cannot read an entry, so every plan fails.";
    TerminatingNamespace, "terminating-namespace",
        "The plan needs a namespace that is being deleted.";
    LegacyToken, "legacy-token",
        "An account lists a token that Kubernetes will invalidate, or already has.";
    MissingNamespace, "missing-namespace",
        "An object goes into a namespace that does not exist.";
    MissingCrd, "missing-crd",
        "A manifest or a chart needs a kind that no CRD defines.";
    Refused, "refused",
        "The server would refuse a write.";
    Forbidden, "forbidden",
        "The identity may not make a write, or grant what it grants.";
    FieldConflict, "field-conflict",
        "Another field manager owns a field that the apply sets.";
    InconsistentResult, "inconsistent-result",
        "The server rewrites a planned value, and Terraform would fail and taint.";
    RemovedApi, "removed-api",
        "An API version is not served, or soon will not be.";
    WouldHang, "would-hang", "A rollout, a hook, a claim, a load balancer or a delete cannot finish.";
    MissingDependency, "missing-dependency", "Nothing orders two steps, and their order decides whether the apply works.";
    Unhealthy, "unhealthy", "The plan leaves a workload alone whose rollout has failed.";
    LeftBehind, "left-behind", "Something stays, and the plan takes away what it needs.";
    ApplyFailed, "apply-failed", "A step of `preapply apply` has failed.";
    DestroysData, "destroys-data",
        "The plan deletes something that takes data or other objects with it.";
    Drifted, "drifted",
        "The cluster differs from the configuration, and the plan is silent.";
    IgnoredInput, "ignored-input",
        "Something that is configured would never arrive.";
    StaleCrd, "stale-crd",
        "A chart's crds/ has what the cluster lacks, and Helm will not update it.";
    ControllerConflict, "controller-conflict",
        "The apply undoes a controller's work, which the controller will redo.";
    InjectedSecret, "injected-secret",
        "The plan removes what OpenShift injected, and will inject again.";
    ClusterUnknown, "cluster-unknown",
        "The provider's connection is known only after the apply.";
    WrongCluster, "wrong-cluster",
        "The state describes another cluster than the one that answers.";
    StateLocked, "state-locked",
        "Someone else holds the state lock.";
    StateChanged, "state-changed",
        "The state has moved on, and writing to it would lose that work.";
    ErroredState, "errored-state",
        "An apply could not save its state, and left it in errored.tfstate.";
    PlanChanged, "plan-changed",
        "Today's plan asks for more than the approved one did.";
    NotReady, "not-ready",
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
