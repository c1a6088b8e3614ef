//! The one table of the provider's resource types.

use serde_json::Value;

use crate::model::ObjectId;

/// A resource type of the Kubernetes provider that stands for one whole, importable object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceType {
    row: &'static Row,
    /// The name without `kubernetes_`.
    name: &'static str,
}

/// What the rules and the adoption of a type need to know about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A namespace.
    Namespace,
    /// An account that the provider creates.
    Account,
    /// The `default` account, which the provider waits for and patches.
    DefaultAccount,
    /// `kubernetes_manifest`: any kind.
    Manifest,
    /// Anything else.
    Other,
}

#[derive(Debug, PartialEq, Eq)]
struct Row {
    /// The oldest version that every supported Kubernetes serves.
    api_version: &'static str,
    kind: &'static str,
    plural: &'static str,
    namespaced: bool,
    /// Names in one inner list share an implementation, so that their entries are interchangeable.
    implementations: &'static [&'static [&'static str]],
}

macro_rules! table {
    ($($api_version:literal $kind:literal $plural:literal $namespaced:ident $([$($name:literal),+])+;)*) => {
        &[$(Row {
            api_version: $api_version,
            kind: $kind,
            plural: $plural,
            namespaced: $namespaced,
            implementations: &[$(&[$($name),+]),+],
        }),*]
    };
}

const PREFIX: &str = "kubernetes_";
const NAMESPACED: bool = true;
const CLUSTER: bool = false;

static TABLE: &[Row] = table! {
    "v1" "Namespace" "namespaces" CLUSTER ["namespace", "namespace_v1"];
    "v1" "ServiceAccount" "serviceaccounts" NAMESPACED
        ["service_account", "service_account_v1", "default_service_account", "default_service_account_v1"];
    "v1" "Secret" "secrets" NAMESPACED ["secret", "secret_v1"];
    "v1" "ConfigMap" "configmaps" NAMESPACED ["config_map", "config_map_v1"];
    "v1" "Service" "services" NAMESPACED ["service", "service_v1"];
    "v1" "Pod" "pods" NAMESPACED ["pod", "pod_v1"];
    "v1" "Endpoints" "endpoints" NAMESPACED ["endpoints", "endpoints_v1"];
    "v1" "LimitRange" "limitranges" NAMESPACED ["limit_range", "limit_range_v1"];
    "v1" "ResourceQuota" "resourcequotas" NAMESPACED ["resource_quota", "resource_quota_v1"];
    "v1" "ReplicationController" "replicationcontrollers" NAMESPACED
        ["replication_controller", "replication_controller_v1"];
    "v1" "PersistentVolume" "persistentvolumes" CLUSTER ["persistent_volume", "persistent_volume_v1"];
    "v1" "PersistentVolumeClaim" "persistentvolumeclaims" NAMESPACED
        ["persistent_volume_claim", "persistent_volume_claim_v1"];
    "apps/v1" "Deployment" "deployments" NAMESPACED ["deployment", "deployment_v1"];
    "apps/v1" "DaemonSet" "daemonsets" NAMESPACED ["daemonset", "daemon_set_v1"];
    "apps/v1" "StatefulSet" "statefulsets" NAMESPACED ["stateful_set", "stateful_set_v1"];
    "batch/v1" "Job" "jobs" NAMESPACED ["job", "job_v1"];
    "batch/v1" "CronJob" "cronjobs" NAMESPACED ["cron_job"] ["cron_job_v1"];
    "rbac.authorization.k8s.io/v1" "Role" "roles" NAMESPACED ["role", "role_v1"];
    "rbac.authorization.k8s.io/v1" "RoleBinding" "rolebindings" NAMESPACED ["role_binding", "role_binding_v1"];
    "rbac.authorization.k8s.io/v1" "ClusterRole" "clusterroles" CLUSTER ["cluster_role", "cluster_role_v1"];
    "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "clusterrolebindings" CLUSTER
        ["cluster_role_binding", "cluster_role_binding_v1"];
    "networking.k8s.io/v1" "NetworkPolicy" "networkpolicies" NAMESPACED ["network_policy", "network_policy_v1"];
    "networking.k8s.io/v1" "IngressClass" "ingressclasses" CLUSTER ["ingress_class", "ingress_class_v1"];
    "networking.k8s.io/v1" "Ingress" "ingresses" NAMESPACED ["ingress"] ["ingress_v1"];
    "apiregistration.k8s.io/v1" "APIService" "apiservices" CLUSTER ["api_service", "api_service_v1"];
    "scheduling.k8s.io/v1" "PriorityClass" "priorityclasses" CLUSTER ["priority_class", "priority_class_v1"];
    "storage.k8s.io/v1" "StorageClass" "storageclasses" CLUSTER ["storage_class", "storage_class_v1"];
    "storage.k8s.io/v1" "CSIDriver" "csidrivers" CLUSTER ["csi_driver"] ["csi_driver_v1"];
    "node.k8s.io/v1" "RuntimeClass" "runtimeclasses" CLUSTER ["runtime_class_v1"];
    "autoscaling/v1" "HorizontalPodAutoscaler" "horizontalpodautoscalers" NAMESPACED
        ["horizontal_pod_autoscaler"] ["horizontal_pod_autoscaler_v1"]
        ["horizontal_pod_autoscaler_v2beta2"] ["horizontal_pod_autoscaler_v2"];
    "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets" NAMESPACED
        ["pod_disruption_budget"] ["pod_disruption_budget_v1"];
    "policy/v1beta1" "PodSecurityPolicy" "podsecuritypolicies" CLUSTER
        ["pod_security_policy", "pod_security_policy_v1beta1"];
    "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "validatingwebhookconfigurations" CLUSTER
        ["validating_webhook_configuration"] ["validating_webhook_configuration_v1"];
    "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "mutatingwebhookconfigurations" CLUSTER
        ["mutating_webhook_configuration"] ["mutating_webhook_configuration_v1"];
    "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "validatingadmissionpolicies" CLUSTER
        ["validating_admission_policy_v1"];
    // Each manifest names its own kind.
    "" "" "" CLUSTER ["manifest"];
};

/// Types that patch part of another object, leave none behind, or cannot be imported.
const NOT_ADOPTABLE: &[&str] = &[
    "annotations",
    "certificate_signing_request",
    "certificate_signing_request_v1",
    "config_map_v1_data",
    "endpoint_slice_v1",
    "env",
    "labels",
    "node_taint",
    "secret_v1_data",
    "token_request_v1",
];

/// The name of a built-in kind in API paths and RBAC rules.
pub fn plural(object: &ObjectId) -> Option<&'static str> {
    let is_kind = |row: &&Row| row.kind == object.kind && row.api_version == object.api_version;
    TABLE.iter().find(is_kind).map(|row| row.plural)
}

impl ResourceType {
    /// The type called `name`, if preapply can adopt it.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.strip_prefix(PREFIX)?;
        Self::all().find(|known| known.name == name)
    }

    /// Whether the table lists `name`, as adoptable or as deliberately not.
    pub fn is_known(name: &str) -> bool {
        Self::parse(name).is_some()
            || name.strip_prefix(PREFIX).is_some_and(|name| NOT_ADOPTABLE.contains(&name))
    }

    #[doc(hidden)]
    pub fn role(self) -> Role {
        match self.row.kind {
            "Namespace" => Role::Namespace,
            "ServiceAccount" if self.name.starts_with("default_") => Role::DefaultAccount,
            "ServiceAccount" => Role::Account,
            "" => Role::Manifest,
            _ => Role::Other,
        }
    }

    #[doc(hidden)]
    pub fn is_account(self) -> bool {
        self.row.kind == "ServiceAccount"
    }

    /// The nested blocks that lead to where `automount_service_account_token` is set.
    #[doc(hidden)]
    pub fn automount_path(self) -> Option<&'static [&'static str]> {
        match self.row.kind {
            "ServiceAccount" => Some(&[]),
            "Pod" => Some(&["spec"]),
            "Deployment" | "DaemonSet" | "StatefulSet" | "Job" | "ReplicationController" => {
                Some(&["spec", "template", "spec"])
            }
            "CronJob" => Some(&["spec", "job_template", "spec", "template", "spec"]),
            _ => None,
        }
    }

    /// The object that an id of `terraform import` names.
    #[doc(hidden)]
    pub fn object_with_id(self, id: &str) -> Option<ObjectId> {
        if self.role() == Role::Manifest {
            let field =
                |key| id.split(',').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
            let (api_version, kind) = (field("apiVersion")?, field("kind")?);
            return Some(ObjectId::new(api_version, kind, field("namespace"), field("name")?));
        }
        let parts: Vec<&str> = id.split('/').collect();
        match parts[..] {
            _ if parts.contains(&"") => None,
            [namespace, name] if self.row.namespaced => Some(self.object(Some(namespace), name)),
            [name] if !self.row.namespaced => Some(self.object(None, name)),
            _ => None,
        }
    }

    /// The id that `terraform import` takes for `object`.
    #[doc(hidden)]
    pub fn import_id(self, object: &ObjectId) -> String {
        if self.role() != Role::Manifest {
            return object.path();
        }
        let ObjectId { api_version, kind, name, namespace } = object;
        let namespace =
            namespace.as_ref().map(|name| format!(",namespace={name}")).unwrap_or_default();
        format!("apiVersion={api_version},kind={kind},name={name}{namespace}")
    }

    /// The object that planned or stored attributes describe, if they name it.
    pub(crate) fn object_in(self, attributes: &Value) -> Option<ObjectId> {
        let metadata = self.metadata(attributes);
        let name = metadata["name"].as_str().filter(|name| !name.is_empty())?;
        let namespace = metadata["namespace"].as_str().filter(|name| !name.is_empty());
        if self.role() == Role::Manifest {
            let manifest = &attributes["manifest"];
            let (api_version, kind) =
                (manifest["apiVersion"].as_str()?, manifest["kind"].as_str()?);
            return Some(ObjectId::new(api_version, kind, namespace, name));
        }
        Some(self.object(if self.row.namespaced { Some(namespace?) } else { None }, name))
    }

    /// The same, unless the namespace is among what `unknown` marks.
    pub(super) fn planned_object(self, attributes: &Value, unknown: &Value) -> Option<ObjectId> {
        self.object_in(attributes).filter(|_| self.metadata(unknown)["namespace"] != true)
    }

    pub(crate) fn metadata(self, attributes: &Value) -> &Value {
        match (self.role(), &attributes["metadata"]) {
            (Role::Manifest, _) => &attributes["manifest"]["metadata"],
            (_, block @ Value::Array(_)) => &block[0],
            (_, attribute) => attribute,
        }
    }

    pub(crate) fn kind(self) -> &'static str {
        self.row.kind
    }

    /// Whether only the provider's own import gives a true entry: a manifest's carries private
    /// data, and a refresh of an admission policy never reads its spec.
    pub(crate) fn needs_import(self) -> bool {
        matches!(self.row.kind, "" | "ValidatingAdmissionPolicy")
    }

    /// Whether this Kubernetes no longer serves the API version that the type writes.
    pub(crate) fn is_removed_in(self, kubernetes: &semver::Version) -> bool {
        let since = match self.name {
            "ingress" | "csi_driver" => 22,
            "cron_job" | "pod_disruption_budget" => 25,
            "horizontal_pod_autoscaler_v2beta2" => 26,
            _ => return false,
        };
        (kubernetes.major, kubernetes.minor) >= (1, since)
    }

    pub(crate) fn shares_implementation(self, other: Self) -> bool {
        let has_both = |names: &&[&str]| names.contains(&self.name) && names.contains(&other.name);
        self.row.implementations.iter().any(has_both)
    }

    /// The full names of the other types that can hold the same object.
    pub(crate) fn twins(self) -> impl Iterator<Item = String> {
        let is_twin = move |other: &Self| other.row == self.row && other.name != self.name;
        Self::all().filter(is_twin).map(|twin| format!("{PREFIX}{}", twin.name))
    }

    fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().flat_map(|row| {
            row.implementations.iter().copied().flatten().map(move |name| Self { row, name })
        })
    }

    fn object(self, namespace: Option<&str>, name: &str) -> ObjectId {
        ObjectId::new(self.row.api_version, self.row.kind, namespace, name)
    }
}
