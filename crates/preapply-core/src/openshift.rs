//! What OpenShift puts into accounts and namespaces, and puts back when it is taken away.

use crate::ObjectId;

const ANNOTATIONS: [&str; 3] = [
    "openshift.io/internal-registry-pull-secret-ref",
    "openshift.io/sa.scc.",
    "security.openshift.io/MinimallySufficientPodSecurityStandard",
];

/// What is known of its habits.
pub struct OpenShift;

impl OpenShift {
    /// Whether it puts the annotation `key` back.
    pub fn injects_annotation(key: &str) -> bool {
        ANNOTATIONS.iter().any(|start| key.starts_with(start))
    }

    /// Whether `secret` is the pull secret that OpenShift makes for `account`.
    pub fn injects_secret(account: &str, secret: &str) -> bool {
        let suffix = secret.strip_prefix(account).and_then(|rest| rest.strip_prefix("-dockercfg-"));
        suffix.is_some_and(|suffix| suffix.len() == 5)
    }

    /// Whether OpenShift puts `object` into every namespace.
    pub fn puts_in_every_namespace(object: &ObjectId) -> bool {
        matches!(
            (&*object.kind, &*object.name),
            ("ServiceAccount", "builder" | "deployer")
                | ("ConfigMap", "openshift-service-ca.crt")
                | (
                    "RoleBinding",
                    "system:deployers" | "system:image-builders" | "system:image-pullers"
                )
        )
    }
}
