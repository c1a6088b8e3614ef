//! A configuration, a state and a cluster, and the means to build them.

use std::collections::BTreeMap;

use preapply_core::unstable::{Config, ProviderRef, ResourceConfig};
use preapply_core::{Address, ObjectId};
use preapply_helm::unstable::ownership_marks;
use preapply_providers::unstable::provider_of;
use preapply_tfstate::{Entry, State};
use serde_json::{Value, json};

#[derive(Clone)]
pub(super) struct Project {
    /// In the order of the apply.
    pub(super) declared: Vec<Declared>,
    pub(super) config: Config,
    pub(super) state: State,
    pub(super) objects: BTreeMap<ObjectId, Value>,
    pub(super) releases: BTreeMap<ObjectId, Vec<ObjectId>>,
    /// The objects that the state holds from the start.
    pub(super) held: Vec<ObjectId>,
    /// Those that the apply is meant to delete.
    pub(super) unwanted: Vec<ObjectId>,
    pub(super) is_down: bool,
}

/// A resource block.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) address: Address,
    pub(super) object: ObjectId,
    pub(super) values: Value,
    /// What its chart renders, if it is a release.
    pub(super) chart: Vec<ObjectId>,
    pub(super) is_imported: bool,
}

/// The plan replaces it once [`harmful`] is in state.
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

/// The attributes that name `object` at `address`. Only an entry has a `uid`.
pub(super) fn attributes(address: &Address, object: &ObjectId, uid: Option<&str>) -> Value {
    let ObjectId { api_version, kind, namespace, name, .. } = object;
    match address.resource_type() {
        "helm_release" => json!({"name": name, "namespace": namespace, "values": []}),
        "kubectl_manifest" => json!({
            "api_version": api_version, "kind": kind, "namespace": namespace, "name": name,
            "live_uid": uid,
        }),
        _ => json!({
            "id": uid.map(|_| object.path()),
            "metadata": [{"name": name, "namespace": namespace, "uid": uid}],
        }),
    }
}

pub(super) fn put(state: &mut State, address: &Address, attributes: &Value) {
    let version = u8::from(address.resource_type() == "helm_release");
    let entry =
        Entry::from_value(&json!({"schema_version": version, "attributes": attributes})).unwrap();
    state.put(address, &block_of(address).to_state(Some("example.com/all/in")), entry).unwrap();
}

fn block_of(address: &Address) -> ProviderRef {
    provider_of(address.resource_type())
        .map(|it| ProviderRef::default_of(it.name()))
        .unwrap_or_default()
}

impl Project {
    /// One that holds only the [`bystander`], on a cluster with the namespace `old`.
    pub(super) fn new() -> Self {
        let mut state = State::new("1.15.5");
        put(&mut state, &bystander(), &json!({"id": "kept"}));
        (0..5).for_each(|_| state.advance_serial().unwrap());
        let (declared, config, objects, releases, held, unwanted) = Default::default();
        let mut project =
            Self { declared, config, state, objects, releases, held, unwanted, is_down: false };
        project.namespace("old");
        project
    }

    pub(super) fn namespace(&mut self, name: &str) {
        self.exists(ObjectId::namespace(name));
        self.exists(ObjectId::account(name, "default"));
    }

    pub(super) fn exists(&mut self, object: ObjectId) -> ObjectId {
        self.objects.entry(object.clone()).or_insert(live(&object, &object.to_string(), "kubectl"));
        object
    }

    /// Installs the release `name`, of one object.
    pub(super) fn install(&mut self, name: &str, object: &ObjectId) -> ObjectId {
        let release = ObjectId::release("old", name);
        self.exists(object.clone());
        for field in ["labels", "annotations"] {
            self.objects.get_mut(object).unwrap()["metadata"][field] =
                ownership_marks(&release)[field].take();
        }
        self.releases.insert(release.clone(), vec![object.clone()]);
        release
    }

    /// Puts `object` into the cluster and the state. A release holds it through its chart.
    pub(super) fn hold(&mut self, address: &str, object: &ObjectId) -> Address {
        let address: Address = address.parse().unwrap();
        let own = match address.resource_type() {
            "helm_release" => self.install(address.name(), object),
            _ => self.exists(object.clone()),
        };
        put(&mut self.state, &address, &attributes(&address, &own, Some(&own.to_string())));
        self.held.push(own);
        address
    }

    /// Adds a block for `object`, or for a release whose chart has that.
    pub(super) fn declare(&mut self, address: &str, object: &ObjectId) -> &mut Declared {
        let address: Address = address.parse().unwrap();
        let (object, chart) = match address.resource_type() {
            "helm_release" => (ObjectId::release("old", address.name()), vec![object.clone()]),
            _ => (object.clone(), Vec::new()),
        };
        let block = ResourceConfig { provider: block_of(&address), ..ResourceConfig::default() };
        self.config.resources.insert(address.clone(), block);
        let values = attributes(&address, &object, None);
        self.declared.push(Declared { address, object, values, chart, is_imported: false });
        self.declared.last_mut().unwrap()
    }

    pub(super) fn block(&mut self, address: &str) -> &mut ResourceConfig {
        self.config.resources.get_mut(&address.parse().unwrap()).unwrap()
    }
}
