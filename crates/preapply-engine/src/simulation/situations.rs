//! What a project may need repaired, or must be stopped for. Each has names of its own, so that
//! they can be mixed.

use preapply_core::ObjectId;
use preapply_core::unstable::{Automount, Stored};
use preapply_providers::unstable::kubernetes::AUTOMOUNT;
use serde_json::json;

use super::project::{Project, harmful};

/// A type of each provider that can hold a config map.
pub(super) const TYPES: [&str; 3] =
    ["kubernetes_config_map_v1", "kubectl_manifest", "helm_release"];

pub(super) fn config_map(name: &str) -> ObjectId {
    ObjectId::new("v1", "ConfigMap", Some("old"), name)
}

impl Project {
    /// Some of the situations that `repair` can mend. With every fourth seed, one that it must not.
    pub(super) fn random(seed: u64) -> Self {
        let situations: [fn(&mut Self); 11] = [
            Self::default_account,
            Self::new_namespace,
            Self::found_object,
            Self::found_release,
            Self::retyped,
            Self::unsent_false,
            Self::first_stage,
            Self::new_api_version,
            Self::wanted_deletions,
            |project| project.moves_into_a_chart(TYPES[1]),
            |project| project.holder_removed(TYPES[0], TYPES[2]),
        ];
        let mut project = Self::new();
        for (position, situation) in (0..).zip(situations) {
            // Each comes up with about every third seed, and in changing company.
            if (seed * 11 + position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 < 6 {
                situation(&mut project);
            }
        }
        if seed % 4 == 3 {
            project.harmful_adoption();
        }
        project
    }

    pub(super) fn has_harmful_adoption(&self) -> bool {
        self.config.resource(&harmful()).is_some()
    }

    pub(super) fn harmful_adoption(&mut self) {
        self.namespace("harm");
        self.declare(&harmful().to_string(), &ObjectId::account("harm", "default"));
    }

    /// A provisioner keeps the namespace from being created ahead, and it waits for an adoption.
    pub(super) fn first_stage(&mut self) {
        let (early, namespace) =
            ("kubernetes_config_map_v1.early", "kubernetes_namespace_v1.staged");
        let object = self.exists(config_map("early"));
        self.declare(early, &object);
        self.declare(namespace, &ObjectId::namespace("staged"));
        self.block(namespace).has_provisioner = true;
        self.block(namespace).depends_on.insert(early.parse().unwrap());
        self.declare(
            "kubernetes_service_account_v1.staged",
            &ObjectId::account("staged", "default"),
        );
    }

    /// Two addresses hold one object, and the block of the first is gone.
    pub(super) fn holder_removed(&mut self, removed: &str, kept: &str) {
        let (object, kept) = (config_map("shared"), format!("{kept}.kept"));
        self.hold(&format!("{removed}.removed"), &object);
        self.hold(&kept, &object);
        self.declare(&kept, &object);
    }

    /// The block of one address is gone, and another creates its object.
    pub(super) fn changes_hands(&mut self, from: &str, to: &str) {
        self.hold(&format!("{from}.giver"), &config_map("given"));
        self.declare(&format!("{to}.taker"), &config_map("given"));
    }

    pub(super) fn moves_into_a_chart(&mut self, from: &str) {
        self.changes_hands(from, "helm_release");
    }

    pub(super) fn created_twice(&mut self, first: &str, second: &str) {
        let (first, second) = (format!("{first}.first"), format!("{second}.second"));
        self.declare(&first, &config_map("twice"));
        self.declare(&second, &config_map("twice"));
        self.block(&second).depends_on.insert(first.parse().unwrap());
    }

    pub(super) fn dropped_by_its_chart(&mut self) {
        self.hold("helm_release.shrinks", &config_map("dropped"));
        self.declare("kubernetes_config_map_v1.imported", &config_map("dropped")).is_imported =
            true;
        self.declare("helm_release.shrinks", &config_map("other"));
    }

    pub(super) fn new_api_version(&mut self) {
        let widget = |version| ObjectId::new(version, "Widget", Some("old"), "w");
        self.hold("kubectl_manifest.widget", &widget("example.com/v1beta1"));
        self.declare("kubectl_manifest.widget", &widget("example.com/v1"));
    }

    pub(super) fn abandoned_adoption(&mut self) {
        let address = self.hold("kubernetes_config_map_v1.abandoned", &config_map("abandoned"));
        let instance = self.state.get(&address).unwrap();
        let (provider, mut entry) = (instance.provider.to_owned(), instance.entry.clone());
        entry.set(&["dependencies"], Some(&json!([Stored::ADOPTION_MARK]))).unwrap();
        self.state.put(&address, &provider, entry).unwrap();
    }

    /// The one object in state has a namesake on this cluster.
    pub(super) fn wrong_cluster(&mut self) {
        let (address, object) = ("kubernetes_config_map_v1.elsewhere", config_map("elsewhere"));
        self.hold(address, &object);
        self.declare(address, &object);
        self.objects.get_mut(&object).unwrap()["metadata"]["uid"] = json!("another");
    }

    fn wanted_deletions(&mut self) {
        for (position, resource_type) in TYPES.iter().enumerate() {
            let object = config_map(&format!("unwanted-{position}"));
            self.hold(&format!("{resource_type}.unwanted"), &object);
            self.unwanted.push(object);
        }
    }

    pub(super) fn default_account(&mut self) {
        self.declare("kubernetes_service_account_v1.old", &ObjectId::account("old", "default"));
    }

    fn new_namespace(&mut self) {
        self.declare("kubernetes_namespace_v1.new", &ObjectId::namespace("new"));
        self.declare("kubernetes_service_account_v1.new", &ObjectId::account("new", "default"));
    }

    fn found_object(&mut self) {
        let object = self.exists(config_map("found"));
        self.declare("kubernetes_config_map_v1.found", &object);
    }

    fn found_release(&mut self) {
        self.install("found", &config_map("of-found"));
        self.declare("helm_release.found", &config_map("of-found"));
    }

    fn retyped(&mut self) {
        let object = ObjectId::new("v1", "Secret", Some("old"), "renamed");
        self.hold("kubernetes_secret.renamed", &object);
        self.declare("kubernetes_secret_v1.renamed", &object);
    }

    fn unsent_false(&mut self) {
        let (address, object) =
            ("kubernetes_service_account_v1.quiet", ObjectId::account("old", "quiet"));
        self.hold(address, &object);
        self.declare(address, &object).values[AUTOMOUNT] = json!(false);
        self.block(address).automount = Automount::Literal(false);
    }
}
