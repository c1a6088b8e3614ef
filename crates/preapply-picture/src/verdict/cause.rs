//! Why the server said no. One status code stands for many things, so the message decides.

use preapply_core::unstable::Reply;

/// The kinds of refusal that differ in what lifts them, or in the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Cause {
    /// The object fails validation.
    Invalid,
    Immutable,
    /// A node port or a cluster IP is in use.
    Allocated,
    PodSecurity,
    Quota,
    LimitRange,
    /// A claim whose class cannot grow.
    Resize,
    Policy,
    Webhook,
    DeadWebhook,
    /// An account or a class that the object names is absent.
    MissingReference,
    /// The object that is to be patched is absent.
    MissingObject,
    MissingNamespace,
    MissingApi,
    NameTaken,
    FieldConflict,
    Permission,
    /// A role or a binding grants more than its maker holds.
    Escalation,
    /// The server fails on this object, each time that it is asked.
    ServerError,
    /// Helm itself gives up on the release.
    Unrendered,
    /// Admission said no in words that we do not know.
    Other,
}

impl Cause {
    /// The cause of a reply that is no success; or, if it says nothing of the apply, why not.
    pub fn of(reply: &Reply) -> Result<Self, String> {
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| reply.message().contains(phrase));
        let unknown = |reason: &str| Err(reason.into());
        let (code, is_read) = (reply.code, matches!(reply.operation.verb, "get" | "list"));
        Ok(match code {
            _ if says(&["dry run", "dry-run", "dryRun", "DryRun"])
                && says(&["support", "disabled", "not allowed"])
                && !says(&["denied"])
                && (code != 422 || says(&["Options.meta.k8s.io"])) =>
            {
                return unknown("the server will not do a dry run of it");
            }
            _ if says(&["ValidatingAdmissionPolicy '", "MutatingAdmissionPolicy '"]) => {
                Self::Policy
            }
            _ if says(&["admission webhook \""]) => Self::Webhook,
            500 if says(&["failed calling webhook"]) => Self::DeadWebhook,
            500 if says(&["failed to create typed patch object"]) => Self::Invalid,
            // The gate has asked again. Trouble with its storage is not about the object.
            500 if reply.body["kind"] == "Status" && !says(&["etcdserver:", "rpc error:"]) => {
                Self::ServerError
            }

            403 if says(&["RBAC permissions not currently held", "must have cluster-admin"]) => {
                Self::Escalation
            }
            403 if reply.lacks_permission() => Self::Permission,
            403 if says(&["because it is being terminated", "definition is terminating"]) => {
                return unknown("its namespace or its CRD is being deleted");
            }
            403 if says(&["violates PodSecurity"]) => Self::PodSecurity,
            403 if says(&["exceeded quota", "failed quota", "insufficient quota"]) => Self::Quota,
            403 if says(&["status unknown for quota"]) => {
                return unknown("a quota is not yet counted");
            }
            403 if says(&[" usage per ", " ratio per "]) => Self::LimitRange,
            403 if says(&["can be resized"]) => Self::Resize,
            403 if says(&["looking up service account", "no PriorityClass", "RuntimeClass \""]) => {
                Self::MissingReference
            }
            403 if says(&[" is forbidden: "]) && !is_read => Self::Other,

            404 if reply.lacks_namespace() && !is_read => Self::MissingNamespace,
            404 if reply.lacks_api() => Self::MissingApi,
            404 if reply.body["details"]["kind"] == *reply.operation.plural => Self::MissingObject,
            404 => Self::MissingReference,
            409 if says(&["Apply failed with"]) => Self::FieldConflict,
            409 if reply.body["reason"] == "AlreadyExists" => Self::NameTaken,

            422 if says(&["already allocated"]) => Self::Allocated,
            422 if says(&["immutable", "may not change", "cannot change", "are forbidden"]) => {
                Self::Immutable
            }
            400 if says(&["cannot be handled as", "does not match the"]) => Self::Invalid,
            413 | 422 if reply.body["kind"] == "Status" && !is_read => Self::Invalid,
            _ => {
                return Err(format!(
                    "the server answered {code}, which says nothing of the object"
                ));
            }
        })
    }
}
