//! A plan, a state and clusters, described in a few lines.

mod answers;
mod outcome;
mod recorded;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{
    Action, ChartTrial, Config, Ignored, Moved, Policy, ProviderName, ProviderRef, Rendered,
    Rendering, ResourceChange, ResourceConfig, Trial, Unknown, Variant, Versions,
};
use preapply_core::{Address, Location, ObjectId, Rule};
use preapply_helm::unstable::{
    ChartFiles, History, Manifest, Revision, marked_release, ownership_marks,
};
use preapply_picture::unstable::{Query, Trials};
use preapply_providers::unstable::kubernetes::KUBERNETES;
use preapply_providers::unstable::{PROVIDERS, provider_of};
use semver::Version;
use serde_json::{Value, json};

use super::values::{
    KUBECTL, Merge, NAMESPACE, account, address, deployed, rendering, team, team_namespace,
};

#[derive(Clone)]
pub(super) struct Scene {
    pub(super) config: Config,
    pub(super) policy: Policy,
    provider_version: Version,
    other_versions: Versions,
    kubernetes_version: Version,
    changes: BTreeMap<Address, ResourceChange>,
    /// The provider block under which each change was added.
    planned_via: BTreeMap<Address, ProviderRef>,
    failure: Option<String>,
    is_targeted: bool,
    pub(super) is_destroy: bool,
    entries: Vec<(Address, ProviderRef, Value)>,
    /// The provider block that the next calls are about.
    current: ProviderRef,
    servers: BTreeMap<ProviderRef, Result<String, Unknown>>,
    objects: BTreeMap<(String, ObjectId), Value>,
    releases: BTreeMap<ObjectId, History>,
    /// What the server says to each write. It accepts any other.
    trials: Trials,
    forbidden: BTreeSet<Query>,
    ignored: Ignored,
    pub(super) is_overridden: bool,
    is_foretold: bool,
    /// What the server says to any stand-in for a pod. Else it admits that as it is.
    pub(super) pod: Option<Trial>,
    /// What any chart renders beside its dry run.
    pub(super) chart: Option<fn(&Variant) -> Rendered>,
    /// What one release renders, in any variant.
    renderings: BTreeMap<Address, Rendering>,
    /// The local charts.
    folders: BTreeMap<String, ChartFiles>,
}

impl Scene {
    /// The newest provider, and an empty modern cluster.
    pub(super) fn empty() -> Self {
        Self {
            config: Config::default(),
            policy: Policy::default(),
            provider_version: Version::new(3, 2, 1),
            other_versions: Versions::from([(KUBECTL, Version::new(2, 4, 1))]),
            kubernetes_version: Version::new(1, 34, 0),
            changes: BTreeMap::new(),
            planned_via: BTreeMap::new(),
            failure: None,
            is_targeted: false,
            is_destroy: false,
            entries: Vec::new(),
            current: ProviderRef::default_of(KUBERNETES),
            servers: BTreeMap::new(),
            objects: BTreeMap::new(),
            releases: BTreeMap::new(),
            trials: Trials::new(),
            forbidden: BTreeSet::new(),
            ignored: Ignored::default(),
            is_overridden: false,
            is_foretold: false,
            chart: None,
            renderings: BTreeMap::new(),
            folders: BTreeMap::new(),
            pod: None,
        }
        .via(ProviderRef::default_of(KUBERNETES), Ok("https://main"))
    }

    /// A cluster with the namespace `team` and its default account.
    pub(super) fn new() -> Self {
        Self::empty().live(team(), json!({})).live(account("default"), json!({}))
    }

    /// An empty cluster, and a plan that creates the namespace `team`.
    pub(super) fn new_namespace() -> Self {
        Self::empty().create(NAMESPACE, team_namespace())
    }

    pub(super) fn provider(self, version: &str) -> Self {
        Self { provider_version: version.parse().unwrap(), ..self }
    }

    pub(super) fn version_of(mut self, provider: ProviderName, version: &str) -> Self {
        self.other_versions.insert(provider, version.parse().unwrap());
        self
    }

    /// A local chart whose `files` are empty.
    pub(super) fn folder(mut self, path: &str, files: &[&str]) -> Self {
        self.folders.insert(path.into(), files.iter().map(|&it| (it.into(), Vec::new())).collect());
        self
    }

    pub(super) fn kubernetes(self, version: &str) -> Self {
        Self { kubernetes_version: version.parse().unwrap(), ..self }
    }

    /// Makes what follows use another provider block.
    pub(super) fn via(mut self, provider: ProviderRef, server: Result<&str, Unknown>) -> Self {
        for name in PROVIDERS.iter().map(|it| it.name()) {
            self.servers.insert(ProviderRef { name, ..provider.clone() }, server.map(Into::into));
        }
        self.config.providers.insert(provider.clone(), Location::new("providers.tf", 1));
        Self { current: provider, ..self }
    }

    /// The current provider block, of whichever provider has the type of `at`.
    fn block_for(&self, at: &str) -> ProviderRef {
        let name = provider_of(address(at).resource_type()).map(|it| it.name()).unwrap_or_default();
        ProviderRef { name, ..self.current.clone() }
    }

    /// Has the dry run of `at` go so.
    pub(super) fn tried(mut self, at: &str, trial: Trial) -> Self {
        self.trials.insert(address(at), trial);
        self
    }

    pub(super) fn create(self, at: &str, after: Value) -> Self {
        self.plan(at, Action::Create, after)
    }

    /// Adds a change, and unless it lets go of the object, its block.
    pub(super) fn plan(mut self, at: &str, action: Action, values: Value) -> Self {
        let (before, after) = match action {
            Action::Create | Action::Read => (Value::Null, values),
            Action::Delete | Action::Forget => (values, Value::Null),
            _ => (values.clone(), values),
        };
        let is_declared = !after.is_null();
        self.planned_via.insert(address(at), self.block_for(at));
        let change = ResourceChange {
            action,
            before,
            after,
            unknown: json!({}),
            before_sensitive: json!({}),
            after_sensitive: json!({}),
            ..ResourceChange::default()
        };
        self.changes.insert(address(at), change);
        if is_declared { self.block(at, |_| {}) } else { self }
    }

    pub(super) fn change(mut self, at: &str, edit: impl FnOnce(&mut ResourceChange)) -> Self {
        edit(self.changes.get_mut(&address(at)).unwrap());
        self
    }

    /// Makes one attribute of `metadata` known only after the apply.
    pub(super) fn unknown(self, at: &str, attribute: &str) -> Self {
        self.change(at, |change| {
            change.after["metadata"][0].as_object_mut().unwrap().remove(attribute);
            change.unknown = change.unknown.take().meta(json!({attribute: true}));
        })
    }

    pub(super) fn block(mut self, at: &str, edit: impl FnOnce(&mut ResourceConfig)) -> Self {
        let (line, provider) = (self.config.resources.len() + 1, self.block_for(at));
        edit(self.config.resources.entry(address(at).block()).or_insert_with(|| ResourceConfig {
            location: Some(Location::new("main.tf", line)),
            provider,
            ..ResourceConfig::default()
        }));
        self
    }

    pub(super) fn refers(self, from: &str, to: &str) -> Self {
        self.block(from, |block| block.references.extend([address(to)]))
    }

    pub(super) fn depends_on(self, from: &str, to: &str) -> Self {
        self.block(from, |block| block.depends_on.extend([address(to)]))
    }

    pub(super) fn ignore_changes(self, at: &str, path: &[&str]) -> Self {
        let path = path.iter().map(|&change| change.into()).collect();
        self.block(at, |block| block.ignore_changes.push(path))
    }

    pub(super) fn reads_secret_name(self, of: &str) -> Self {
        self.block(of, |block| block.secret_name_read_at = Some(Location::new("outputs.tf", 7)))
    }

    pub(super) fn moved(mut self, from: &str, to: &str) -> Self {
        let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
        self.config.moved.extend([Moved { module: Default::default(), from, to }]);
        self
    }

    pub(super) fn fails(self, error: &str) -> Self {
        Self { failure: Some(error.into()), ..self }
    }

    /// Has the outcome include the rules that read the dry run.
    pub(super) fn with_dry_run(self) -> Self {
        Self { is_foretold: true, ..self }
    }

    /// A deployed release of `objects`, that `at` holds and the plan does `action` to.
    pub(super) fn release(self, at: &str, action: Action, objects: &[&ObjectId]) -> Self {
        let release = ObjectId::release("team", address(at).name());
        let marks = json!({"metadata": ownership_marks(&release)});
        let scene = objects.iter().fold(self, |scene, &it| scene.live(it.clone(), marks.clone()));
        let values = json!({"name": release.name, "namespace": "team"});
        scene.history(release, deployed(objects)).plan(at, action, values)
    }

    /// A release whose stored manifest is `stored`, and whose object is live as that says.
    pub(super) fn installed(
        self,
        at: &str,
        action: Action,
        object: &ObjectId,
        stored: Value,
    ) -> Self {
        let stored = json!({"apiVersion": object.api_version, "kind": object.kind, "metadata": {"name": object.name}}).with(stored);
        let manifest = Manifest::new(stored.to_string(), "team".into());
        let latest = Revision { status: "deployed".into(), manifest, ..Revision::default() };
        let scene = self.release(at, action, &[object]).live(object.clone(), stored);
        scene.history(ObjectId::release("team", address(at).name()), History::Latest(latest.into()))
    }

    /// Has `manager` set the field at `keys` of a live object.
    pub(super) fn edited(
        self,
        object: &ObjectId,
        manager: &str,
        keys: &[&str],
        value: Value,
    ) -> Self {
        let patch = keys.iter().rev().fold(value, |inner, key| json!({*key: inner}));
        let fields =
            keys.iter().rev().fold(json!({}), |inner, key| json!({format!("f:{key}"): inner}));
        let managed =
            json!({"metadata": {"managedFields": [{"manager": manager, "fieldsV1": fields}]}});
        self.live(object.clone(), patch.with(managed))
    }

    /// Has the chart of `at` render `objects`, and find those that are live and not its own.
    pub(super) fn renders(self, at: &str, objects: &[&ObjectId]) -> Self {
        let release = ObjectId::release("team", address(at).name());
        let found = self.objects.iter().filter(|((_, it), _)| objects.contains(&it));
        let found = found
            .map(|((_, it), json)| (it.clone(), serde_json::from_value(json.clone()).unwrap()));
        let chart = ChartTrial {
            foreign_objects: found
                .filter(|(_, live)| marked_release(live) != Some(release.clone()))
                .collect(),
            rendering: Some(rendering(objects.iter().map(|&it| (it.clone(), json!({}))))),
            ..ChartTrial::default()
        };
        self.tried(at, Trial { chart: Some(chart), ..Trial::default() })
    }

    pub(super) fn targeted(self) -> Self {
        Self { is_targeted: true, ..self }
    }

    /// Adds an entry whose uid is the one that [`Self::live`] gives.
    pub(super) fn stored(mut self, at: &str, id: &str, patch: Value) -> Self {
        let uid = format!("uid-{}", id.rsplit('/').next().unwrap());
        let entry = json!({"attributes": {"id": id, "metadata": [{"uid": uid}]}}).with(patch);
        self.entries.push((address(at), self.block_for(at), entry));
        self
    }

    /// An object in state and in the cluster, that the plan leaves alone.
    pub(super) fn applied(self, at: &str, object: ObjectId, values: Value) -> Self {
        let stored = self.stored(at, &object.path(), json!({"attributes": values}));
        stored.plan(at, Action::Nothing, values).live(object, json!({}))
    }

    /// Adds an object to the cluster, or patches it.
    pub(super) fn live(mut self, object: ObjectId, patch: Value) -> Self {
        let metadata = json!({
            "name": object.name,
            "namespace": object.namespace,
            "uid": format!("uid-{}", object.name),
            "resourceVersion": "7",
        });
        let key = (self.servers[&self.current].clone().unwrap(), object);
        let old = self.objects.remove(&key).unwrap_or(json!({"metadata": metadata}));
        self.objects.insert(key, old.with(patch));
        self
    }

    pub(super) fn history(mut self, release: ObjectId, history: History) -> Self {
        self.releases.insert(release, history);
        self
    }

    pub(super) fn absent(mut self, object: ObjectId) -> Self {
        self.objects.retain(|(_, other), _| *other != object);
        self
    }

    pub(super) fn forbid(mut self, query: Query) -> Self {
        self.forbidden.insert(query);
        self
    }

    pub(super) fn provider_ignores(self, annotation: &str, label: &str) -> Self {
        Self { ignored: Ignored::new(&[annotation.into()], &[label.into()]), ..self }
    }

    pub(super) fn adopt(mut self, pattern: &str) -> Self {
        self.policy.adopt.push(pattern.parse().unwrap());
        self
    }

    pub(super) fn create_tokens(mut self) -> Self {
        self.policy.create_tokens = true;
        self
    }

    pub(super) fn fix_config(mut self) -> Self {
        self.policy.fix_config = true;
        self
    }

    pub(super) fn skip(mut self, rule: Rule) -> Self {
        self.policy.skip.push(rule.into());
        self
    }
}
