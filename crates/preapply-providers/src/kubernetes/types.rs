//! The one table of the provider's resource types.

use preapply_core::ObjectId;
use preapply_core::unstable::BuiltIn;

/// A resource type of the Kubernetes provider that stands for one whole, importable object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceType {
    row: &'static Row,
    /// The name without `kubernetes_`.
    name: &'static str,
}

/// What the adoption of a type needs to know about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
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
    kind: &'static str,
    /// Names in one inner list share an implementation, so that their entries are interchangeable.
    implementations: &'static [&'static [&'static str]],
}

macro_rules! table {
    ($($kind:literal $([$($name:literal),+])+;)*) => {
        &[$(Row { kind: $kind, implementations: &[$(&[$($name),+]),+] }),*]
    };
}

/// The provider's name for `automountServiceAccountToken`.
pub const AUTOMOUNT: &str = "automount_service_account_token";
pub(super) const PREFIX: &str = "kubernetes_";

static TABLE: &[Row] = table! {
    "Namespace" ["namespace", "namespace_v1"];
    "ServiceAccount" ["service_account", "service_account_v1", "default_service_account", "default_service_account_v1"];
    "Secret" ["secret", "secret_v1"];
    "ConfigMap" ["config_map", "config_map_v1"];
    "Service" ["service", "service_v1"];
    "Pod" ["pod", "pod_v1"];
    "Endpoints" ["endpoints", "endpoints_v1"];
    "LimitRange" ["limit_range", "limit_range_v1"];
    "ResourceQuota" ["resource_quota", "resource_quota_v1"];
    "ReplicationController" ["replication_controller", "replication_controller_v1"];
    "PersistentVolume" ["persistent_volume", "persistent_volume_v1"];
    "PersistentVolumeClaim" ["persistent_volume_claim", "persistent_volume_claim_v1"];
    "Deployment" ["deployment", "deployment_v1"];
    "DaemonSet" ["daemonset", "daemon_set_v1"];
    "StatefulSet" ["stateful_set", "stateful_set_v1"];
    "Job" ["job", "job_v1"];
    "CronJob" ["cron_job"] ["cron_job_v1"];
    "Role" ["role", "role_v1"];
    "RoleBinding" ["role_binding", "role_binding_v1"];
    "ClusterRole" ["cluster_role", "cluster_role_v1"];
    "ClusterRoleBinding" ["cluster_role_binding", "cluster_role_binding_v1"];
    "NetworkPolicy" ["network_policy", "network_policy_v1"];
    "IngressClass" ["ingress_class", "ingress_class_v1"];
    "Ingress" ["ingress"] ["ingress_v1"];
    "APIService" ["api_service", "api_service_v1"];
    "PriorityClass" ["priority_class", "priority_class_v1"];
    "StorageClass" ["storage_class", "storage_class_v1"];
    "CSIDriver" ["csi_driver"] ["csi_driver_v1"];
    "RuntimeClass" ["runtime_class_v1"];
    "HorizontalPodAutoscaler" ["horizontal_pod_autoscaler"] ["horizontal_pod_autoscaler_v1"]
        ["horizontal_pod_autoscaler_v2beta2"] ["horizontal_pod_autoscaler_v2"];
    "PodDisruptionBudget" ["pod_disruption_budget"] ["pod_disruption_budget_v1"];
    "PodSecurityPolicy" ["pod_security_policy", "pod_security_policy_v1beta1"];
    "ValidatingWebhookConfiguration" ["validating_webhook_configuration"] ["validating_webhook_configuration_v1"];
    "MutatingWebhookConfiguration" ["mutating_webhook_configuration"] ["mutating_webhook_configuration_v1"];
    "ValidatingAdmissionPolicy" ["validating_admission_policy_v1"];
    // Each manifest names its own kind.
    "" ["manifest"];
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

    pub(super) fn role(self) -> Role {
        match self.row.kind {
            "Namespace" => Role::Namespace,
            "ServiceAccount" if self.name.starts_with("default_") => Role::DefaultAccount,
            "ServiceAccount" => Role::Account,
            "" => Role::Manifest,
            _ => Role::Other,
        }
    }

    /// Whether it holds a service account.
    pub fn is_account(self) -> bool {
        self.row.kind == "ServiceAccount"
    }

    /// The nested blocks that lead to where `automount_service_account_token` is set.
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
    pub fn object_with_id(self, id: &str) -> Option<ObjectId> {
        if self.role() == Role::Manifest {
            let field =
                |key| id.split(',').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
            let (api_version, kind) = (field("apiVersion")?, field("kind")?);
            return Some(ObjectId::new(api_version, kind, field("namespace"), field("name")?));
        }
        let kind = self.built_in()?;
        let object =
            |namespace, name| Some(ObjectId::new(kind.api_version, kind.kind, namespace, name));
        let parts: Vec<&str> = id.split('/').collect();
        match parts[..] {
            _ if parts.contains(&"") => None,
            [namespace, name] if kind.is_namespaced => object(Some(namespace), name),
            [name] if !kind.is_namespaced => object(None, name),
            _ => None,
        }
    }

    /// The id that `terraform import` takes for `object`.
    pub fn import_id(self, object: &ObjectId) -> String {
        if self.role() != Role::Manifest {
            return object.path();
        }
        let ObjectId { api_version, kind, name, namespace, .. } = object;
        let namespace =
            namespace.as_ref().map(|name| format!(",namespace={name}")).unwrap_or_default();
        format!("apiVersion={api_version},kind={kind},name={name}{namespace}")
    }

    /// Whether only the provider's own import gives a true entry: a manifest's carries private
    /// data, and a refresh of an admission policy never reads its spec.
    pub(super) fn needs_import(self) -> bool {
        matches!(self.row.kind, "" | "ValidatingAdmissionPolicy")
    }

    /// Whether this Kubernetes no longer serves the API version that the type writes.
    pub(super) fn is_removed_in(self, kubernetes: &semver::Version) -> bool {
        let since = match self.name {
            "ingress" | "csi_driver" => 22,
            "cron_job" | "pod_disruption_budget" => 25,
            "horizontal_pod_autoscaler_v2beta2" => 26,
            _ => return false,
        };
        (kubernetes.major, kubernetes.minor) >= (1, since)
    }

    pub(super) fn shares_implementation(self, other: Self) -> bool {
        let has_both = |names: &&[&str]| names.contains(&self.name) && names.contains(&other.name);
        self.row.implementations.iter().any(has_both)
    }

    /// The full names of the other types that can hold the same object.
    pub(super) fn twins(self) -> impl Iterator<Item = String> {
        let is_twin = move |other: &Self| other.row == self.row && other.name != self.name;
        Self::all().filter(is_twin).map(|twin| format!("{PREFIX}{}", twin.name))
    }

    fn all() -> impl Iterator<Item = Self> {
        TABLE.iter().flat_map(|row| {
            row.implementations.iter().copied().flatten().map(move |name| Self { row, name })
        })
    }

    /// `None` for a manifest, which names its own kind.
    pub(super) fn built_in(self) -> Option<&'static BuiltIn> {
        BuiltIn::named(self.row.kind)
    }
}
