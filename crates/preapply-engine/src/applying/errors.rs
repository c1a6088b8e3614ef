//! The errors of an apply that preapply knows, and which of them pass. Terraform's own text may hold
//! secrets, so a report has only these words for it.

use std::sync::LazyLock;

use preapply_core::unstable::{mentions, pattern};
use regex::Regex;

/// One kind of error.
pub(crate) struct KnownError {
    /// Any of these marks it.
    phrases: &'static [&'static str],
    /// It completes "failed, because".
    pub(super) cause: &'static str,
    pub(super) nature: Nature,
    /// What to do, unless the cluster has shown more.
    pub(super) advice: &'static str,
}

/// What an error says of another try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nature {
    /// Something has run, or has been waited for, in vain. The cluster may show why.
    Symptom,
    /// It is the cause, and stays.
    Lasting,
    /// It has cleared once the dry run of the write passes.
    AwaitsDryRun,
    /// It has cleared once the cluster answers.
    AwaitsAnswer,
}

const NAME_TAKEN: &[&str] =
    &["already exists", "re-use a name", "reuse a name", "invalid ownership metadata"];
const SEE_THE_LOG: &str = "Terraform's error, in the log, says more.";

/// The first that fits counts: the error of a wait or a hook may quote any of the others.
static KNOWN: &[KnownError] = &[
    KnownError {
        phrases: &["provisioner error", "Error running command"],
        cause: "its provisioner did",
        nature: Nature::Lasting,
        advice: "Terraform's error, in the log, has what it printed.",
    },
    KnownError {
        phrases: &[
            "failed pre-install",
            "failed post-install",
            "pre-upgrade hooks failed",
            "post-upgrade hooks failed",
            "Hook pre-",
            "Hook post-",
            "BackoffLimitExceeded",
        ],
        cause: "a hook did",
        nature: Nature::Symptom,
        advice: SEE_THE_LOG,
    },
    KnownError {
        phrases: &[
            "Waiting for rollout",
            "not finished rolling out",
            "exceeded its progress deadline",
            "timeout while waiting for state",
            "timed out waiting",
            "is not in complete state",
            "is in failed state",
            "Load Balancer is not ready",
            "Waiting for service",
            "replicas of",
            "Operation timed out",
            "still exists",
        ],
        cause: "what it waits for did not come",
        nature: Nature::Symptom,
        advice: SEE_THE_LOG,
    },
    KnownError {
        phrases: &["denied the request", "denied request"],
        cause: "a webhook or a policy denied it",
        nature: Nature::Lasting,
        advice: "Change the object as Terraform's error, in the log, asks.",
    },
    KnownError {
        phrases: &["failed calling webhook", "conversion webhook for"],
        cause: "a webhook did not answer",
        nature: Nature::AwaitsDryRun,
        advice: "See that the webhook's pods run. If this apply installs them, have their release wait, and depend on it.",
    },
    KnownError {
        phrases: &[
            "no matches for kind",
            "API did not recognize GroupVersionKind",
            "isn't valid for cluster",
            "unable to retrieve the complete list of server APIs",
            "the server is currently unable to handle the request",
        ],
        cause: "its API was not served",
        nature: Nature::AwaitsDryRun,
        advice: "See that its CRD or APIService is installed and available.",
    },
    KnownError {
        phrases: &["the object has been modified"],
        cause: "someone else changed the object at that moment",
        nature: Nature::AwaitsAnswer,
        advice: "See what else writes to it.",
    },
    KnownError {
        phrases: &["Unauthorized", "the server has asked for the client to provide credentials"],
        cause: "the cluster no longer accepted the credentials",
        nature: Nature::AwaitsAnswer,
        advice: "Log in again. An `exec` block in the provider renews its token by itself.",
    },
    KnownError {
        phrases: &[
            "etcdserver: leader changed",
            "etcdserver: request timed out",
            "connection reset by peer",
            "connection refused",
            "client connection lost",
            "server sent GOAWAY",
            "transport is closing",
            "TLS handshake timeout",
            "i/o timeout",
            "no such host",
            "unexpected EOF",
            "\": EOF",
        ],
        cause: "a connection was lost",
        nature: Nature::AwaitsAnswer,
        advice: "See that the cluster is up, and reachable from here.",
    },
    KnownError {
        phrases: &["context deadline exceeded", "would exceed context deadline"],
        cause: "its wait ran out",
        nature: Nature::Symptom,
        advice: "If it only needs more time, raise the resource's timeout.",
    },
    KnownError {
        phrases: &["exceeded quota"],
        cause: "it exceeds a quota",
        nature: Nature::Lasting,
        advice: "Raise the quota, or ask for less.",
    },
    KnownError {
        phrases: NAME_TAKEN,
        cause: "its name is taken",
        nature: Nature::Lasting,
        advice: "The next run says whose that object is, and how to adopt it.",
    },
    KnownError {
        phrases: &["is forbidden", "is invalid"],
        cause: "the server refused it",
        nature: Nature::Lasting,
        advice: SEE_THE_LOG,
    },
    KnownError {
        phrases: &["Provider produced inconsistent"],
        cause: "the provider contradicted its own plan",
        nature: Nature::Lasting,
        advice: SEE_THE_LOG,
    },
];

static WEBHOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r#"webhook\s+\\*"([a-z0-9.-]+)\\*""#));

impl KnownError {
    /// The kind of the error in `text`.
    pub(super) fn of(text: &str) -> Option<&'static Self> {
        KNOWN.iter().find(|it| mentions(text, it.phrases))
    }

    /// Whether the step has met an object that was there before it.
    pub(super) fn is_about_a_name(&self) -> bool {
        self.phrases == NAME_TAKEN
    }

    /// Whether it may clear by itself.
    pub(super) fn passes(&self) -> bool {
        matches!(self.nature, Nature::AwaitsDryRun | Nature::AwaitsAnswer)
    }
}

/// The webhook that the error in `text` is about.
pub(super) fn webhook(text: &str) -> Option<&str> {
    Some(WEBHOOK.captures(text)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_passes_only_if_nothing_has_run_or_been_waited_for() {
        let dead = "Internal error occurred: failed calling\nwebhook \"gate.example.com\": Post \"https://x\": context deadline exceeded";
        assert_eq!(webhook(dead), Some("gate.example.com"));
        for (text, passes) in [
            (dead.into(), true),
            (
                "Post \"https://x/api\": dial tcp 127.0.0.1:1: connect: connection refused".into(),
                true,
            ),
            ("Operation cannot be fulfilled: the object has been modified; please".into(), true),
            ("Error: Unauthorized".into(), true),
            ("no matches for kind \"Widget\" in version \"a/v1\"".into(), true),
            (
                format!("pre-upgrade hooks failed: warning: Hook pre-upgrade a failed: {dead}"),
                false,
            ),
            (
                format!(
                    "Waiting for rollout to finish: 1 replicas wanted\n* web: FailedCreate: {dead}"
                ),
                false,
            ),
            ("local-exec provisioner error: curl: connection refused".into(), false),
            (
                "admission webhook \"a.b\" denied the request: backend: connection refused".into(),
                false,
            ),
            ("context deadline exceeded".into(), false),
            ("something new".to_owned(), false),
        ] {
            assert_eq!(KnownError::of(&text).is_some_and(KnownError::passes), passes, "{text}");
        }
    }
}
