//! `not-ready`: a wait ran out.

use std::time::Duration;

use preapply_core::{Finding, ObjectId, Rule, Status};

use preapply_kube::{Missing, NotReady};

/// The finding for a wait on `account` that ran out.
pub(crate) fn not_ready(late: &NotReady, account: &str, timeout: Duration) -> Finding {
    let object =
        (late.missing != Missing::Match).then(|| ObjectId::account(&late.namespace, account));
    let subject = object
        .as_ref()
        .map_or("Nothing is ready".into(), |object| format!("{object} is not ready"));
    let help = match late.missing {
        Missing::Match => "Check the selector, or raise --timeout.",
        Missing::Namespace => "Check the name, create the namespace, or raise --timeout.",
        Missing::Active => "Let the deletion finish, and create the namespace again.",
        Missing::Account if account == "default" => {
            "Check that kube-controller-manager is running, or raise --timeout."
        }
        Missing::Token => {
            "From Kubernetes 1.24, someone must create the token Secret. Else check \
             kube-controller-manager."
        }
        _ => "Create the account, or raise --timeout.",
    };
    let message =
        format!("{subject} after {}: {}.", humantime::format_duration(timeout), late.missing);
    let mut finding = Finding::new(Rule::NotReady, Status::Blocked, message, help);
    finding.object = object;
    finding
}
