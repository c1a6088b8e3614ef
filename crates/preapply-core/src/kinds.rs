//! The kinds that Kubernetes itself defines.

use crate::ObjectId;

/// The kinds that run pods.
pub const WORKLOADS: [&str; 8] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
];

/// The built-in groups that end in `.k8s.io`. The others have no dot.
const GROUPS: [&str; 15] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
];

/// A kind that needs no discovery. For any other, the server is asked.
#[derive(Debug, PartialEq, Eq)]
pub struct BuiltIn {
    /// The oldest version that every supported Kubernetes serves, if it has the kind.
    pub api_version: &'static str,
    /// Such as `Deployment`.
    pub kind: &'static str,
    /// Its name in paths and RBAC rules.
    pub plural: &'static str,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
}

const NAMESPACED: bool = true;
const CLUSTER: bool = false;

macro_rules! table {
    ($($api_version:literal $kind:literal $plural:literal $scope:ident;)*) => {
        &[$(BuiltIn { api_version: $api_version, kind: $kind, plural: $plural, is_namespaced: $scope }),*]
    };
}

static TABLE: &[BuiltIn] = table! {
    "v1" "ConfigMap" "configmaps" NAMESPACED;
    "v1" "Endpoints" "endpoints" NAMESPACED;
    "v1" "LimitRange" "limitranges" NAMESPACED;
    "v1" "Namespace" "namespaces" CLUSTER;
    "v1" "Node" "nodes" CLUSTER;
    "v1" "PersistentVolume" "persistentvolumes" CLUSTER;
    "v1" "PersistentVolumeClaim" "persistentvolumeclaims" NAMESPACED;
    "v1" "Pod" "pods" NAMESPACED;
    "v1" "ReplicationController" "replicationcontrollers" NAMESPACED;
    "v1" "ResourceQuota" "resourcequotas" NAMESPACED;
    "v1" "Secret" "secrets" NAMESPACED;
    "v1" "Service" "services" NAMESPACED;
    "v1" "ServiceAccount" "serviceaccounts" NAMESPACED;
    "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "mutatingwebhookconfigurations" CLUSTER;
    "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "validatingadmissionpolicies" CLUSTER;
    "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicyBinding" "validatingadmissionpolicybindings" CLUSTER;
    "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "validatingwebhookconfigurations" CLUSTER;
    "apiextensions.k8s.io/v1" "CustomResourceDefinition" "customresourcedefinitions" CLUSTER;
    "apiregistration.k8s.io/v1" "APIService" "apiservices" CLUSTER;
    "apps/v1" "DaemonSet" "daemonsets" NAMESPACED;
    "apps/v1" "Deployment" "deployments" NAMESPACED;
    "apps/v1" "ReplicaSet" "replicasets" NAMESPACED;
    "apps/v1" "StatefulSet" "statefulsets" NAMESPACED;
    "autoscaling/v1" "HorizontalPodAutoscaler" "horizontalpodautoscalers" NAMESPACED;
    "batch/v1" "CronJob" "cronjobs" NAMESPACED;
    "batch/v1" "Job" "jobs" NAMESPACED;
    "coordination.k8s.io/v1" "Lease" "leases" NAMESPACED;
    "discovery.k8s.io/v1" "EndpointSlice" "endpointslices" NAMESPACED;
    "networking.k8s.io/v1" "Ingress" "ingresses" NAMESPACED;
    "networking.k8s.io/v1" "IngressClass" "ingressclasses" CLUSTER;
    "networking.k8s.io/v1" "NetworkPolicy" "networkpolicies" NAMESPACED;
    "node.k8s.io/v1" "RuntimeClass" "runtimeclasses" CLUSTER;
    "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets" NAMESPACED;
    "policy/v1beta1" "PodSecurityPolicy" "podsecuritypolicies" CLUSTER;
    "rbac.authorization.k8s.io/v1" "ClusterRole" "clusterroles" CLUSTER;
    "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "clusterrolebindings" CLUSTER;
    "rbac.authorization.k8s.io/v1" "Role" "roles" NAMESPACED;
    "rbac.authorization.k8s.io/v1" "RoleBinding" "rolebindings" NAMESPACED;
    "scheduling.k8s.io/v1" "PriorityClass" "priorityclasses" CLUSTER;
    "storage.k8s.io/v1" "CSIDriver" "csidrivers" CLUSTER;
    "storage.k8s.io/v1" "StorageClass" "storageclasses" CLUSTER;
};

impl BuiltIn {
    /// The listed kind of this name.
    pub fn named(kind: &str) -> Option<&'static Self> {
        TABLE.iter().find(|row| row.kind == kind)
    }

    /// The listed kind of `object`, at whichever version that is written.
    pub fn of(object: &ObjectId) -> Option<&'static Self> {
        let group = |row: &Self| row.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        Self::named(&object.kind).filter(|row| group(row) == object.group())
    }
}

/// The name of a listed kind in API paths and RBAC rules.
pub fn plural(object: &ObjectId) -> Option<&'static str> {
    BuiltIn::of(object).map(|row| row.plural)
}

/// Whether Kubernetes itself defines the kinds of `api_version`, or once did.
pub fn is_built_in(api_version: &str) -> bool {
    let group = api_version.rsplit_once('/').map_or("", |(group, _)| group);
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|it| GROUPS.contains(&it))
}

/// The minor version of Kubernetes 1 that stops serving `api_version`, for those that 1.22 serves.
pub fn removed_in(api_version: &str) -> Option<u64> {
    Some(match api_version {
        "autoscaling/v2beta1"
        | "batch/v1beta1"
        | "discovery.k8s.io/v1beta1"
        | "events.k8s.io/v1beta1"
        | "node.k8s.io/v1beta1"
        | "policy/v1beta1" => 25,
        "autoscaling/v2beta2" | "flowcontrol.apiserver.k8s.io/v1beta1" => 26,
        "flowcontrol.apiserver.k8s.io/v1beta2" => 29,
        "flowcontrol.apiserver.k8s.io/v1beta3" => 32,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_built_in_at_every_version_of_its_group() {
        for (api_version, expected) in [
            ("v1", true),
            ("autoscaling/v2", true),
            ("policy/v1beta1", true),
            ("gateway.networking.k8s.io/v1", false),
            ("keda.sh/v1alpha1", false),
        ] {
            assert_eq!(is_built_in(api_version), expected, "{api_version}");
        }
        let listed = |api_version, kind| plural(&ObjectId::new(api_version, kind, None, "a"));
        assert_eq!(
            listed("autoscaling/v2", "HorizontalPodAutoscaler"),
            Some("horizontalpodautoscalers")
        );
        assert_eq!(listed("serving.knative.dev/v1", "Service"), None);
    }
}
