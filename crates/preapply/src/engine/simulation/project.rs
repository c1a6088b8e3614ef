//! A configuration, a state and a cluster that need some repairs.

use std::collections::BTreeMap;

use preapply_core::unstable::{Automount, Config, ResourceConfig, entry::AUTOMOUNT};
use preapply_core::{Address, ObjectId};
use preapply_tfstate::{Entry, State};
use serde_json::{Value, json};

const PROVIDER: &str = r#"provider["registry.terraform.io/hashicorp/kubernetes"]"#;

#[derive(Clone)]
pub(super) struct Project {
    pub(super) declared: Vec<Declared>,
    pub(super) config: Config,
    pub(super) state: State,
    pub(super) objects: BTreeMap<ObjectId, Value>,
    pub(super) renames: Vec<(Address, Address)>,
    /// Whether the real plan replaces the [`bystander`] once [`harmful`] is adopted.
    pub(super) has_harmful_adoption: bool,
}

/// A resource block.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) address: Address,
    pub(super) object: ObjectId,
    pub(super) values: Value,
}

pub(super) fn bystander() -> Address {
    "terraform_data.bystander".parse().unwrap()
}

pub(super) fn harmful() -> Address {
    "kubernetes_service_account_v1.harmful".parse().unwrap()
}

/// An object as the server sends it.
pub(super) fn live(object: &ObjectId, uid: &str, manager: &str) -> Value {
    json!({"metadata": {
        "name": object.name,
        "namespace": object.namespace,
        "uid": uid,
        "resourceVersion": "1",
        "managedFields": [{"manager": manager}],
    }})
}

pub(super) fn put(state: &mut State, address: &Address, attributes: &Value) {
    let entry = Entry::from_value(&json!({"attributes": attributes})).unwrap();
    state.put(address, PROVIDER, entry).unwrap();
}

impl Project {
    pub(super) fn random(seed: u64) -> Self {
        let mut project = Self {
            declared: Vec::new(),
            config: Config::default(),
            state: State::new("1.15.5"),
            objects: BTreeMap::new(),
            renames: Vec::new(),
            has_harmful_adoption: seed % 4 == 3,
        };
        put(&mut project.state, &bystander(), &json!({"id": "kept"}));
        (0..5).for_each(|_| project.state.advance_serial().unwrap());

        let parts: [fn(&mut Self); 5] = [
            Self::adoption,
            Self::new_namespace,
            Self::config_map,
            Self::rename,
            Self::unsent_false,
        ];
        // Multiplying by an odd constant spreads the seeds over the subsets.
        let chosen = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59;
        for (bit, part) in parts.into_iter().enumerate() {
            if chosen & (1 << bit) != 0 {
                part(&mut project);
            }
        }
        if seed % 4 == 1 {
            project.first_stage();
        }
        if project.has_harmful_adoption {
            project.namespace("harm");
            project.declare(&harmful().to_string(), ObjectId::account("harm", "default"));
        }
        project
    }

    fn adoption(&mut self) {
        self.namespace("old");
        self.declare("kubernetes_service_account_v1.old", ObjectId::account("old", "default"));
    }

    fn new_namespace(&mut self) {
        self.declare("kubernetes_namespace_v1.new", ObjectId::namespace("new"));
        self.declare("kubernetes_service_account_v1.new", ObjectId::account("new", "default"));
    }

    /// A provisioner keeps the namespace from being created ahead.
    fn first_stage(&mut self) {
        let address = self
            .declare("kubernetes_namespace_v1.staged", ObjectId::namespace("staged"))
            .address
            .clone();
        self.config.resources.get_mut(&address).unwrap().has_provisioner = true;
        self.declare(
            "kubernetes_service_account_v1.staged",
            ObjectId::account("staged", "default"),
        );
    }

    fn config_map(&mut self) {
        let object = self.exists(ObjectId::new("v1", "ConfigMap", Some("old"), "found"));
        self.declare("kubernetes_config_map_v1.found", object);
    }

    fn rename(&mut self) {
        let object = self.exists(ObjectId::new("v1", "Secret", Some("old"), "renamed"));
        let old = self.hold("kubernetes_secret.renamed", &object);
        let new = self.declare("kubernetes_secret_v1.renamed", object).address.clone();
        self.renames.push((old, new));
    }

    fn unsent_false(&mut self) {
        let object = self.exists(ObjectId::account("old", "quiet"));
        let address = self.hold("kubernetes_service_account_v1.quiet", &object);
        self.declare(&address.to_string(), object).values[AUTOMOUNT] = json!(false);
        self.config.resources.get_mut(&address).unwrap().automount = Automount::Literal(false);
    }

    fn namespace(&mut self, name: &str) {
        self.exists(ObjectId::namespace(name));
        self.exists(ObjectId::account(name, "default"));
    }

    fn exists(&mut self, object: ObjectId) -> ObjectId {
        self.objects.insert(object.clone(), live(&object, &object.to_string(), "kubectl"));
        object
    }

    fn hold(&mut self, address: &str, object: &ObjectId) -> Address {
        let address = address.parse().unwrap();
        let metadata =
            json!({"name": object.name, "namespace": object.namespace, "uid": object.to_string()});
        put(&mut self.state, &address, &json!({"id": object.path(), "metadata": [metadata]}));
        address
    }

    fn declare(&mut self, address: &str, object: ObjectId) -> &mut Declared {
        let address: Address = address.parse().unwrap();
        self.config.resources.insert(address.clone(), ResourceConfig::default());
        let values = json!({"metadata": [{"name": object.name, "namespace": object.namespace}]});
        self.declared.push(Declared { address, object, values });
        self.declared.last_mut().unwrap()
    }
}
