//! Builds a [`World`], and answers its queries from clusters in memory.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{
    Action, ChartTrial, ClusterWrite, Config, Coverage, Denied, Field, Ignored, Inventory, Live,
    Moved, NewEntry, Objects, Operation, Plan, Policy, Proposal, ProviderRef, Rendering, Repair,
    Reply, ResourceChange, ResourceConfig, Scope, Served, StateEdit, StoredState, TOKEN_TYPE,
    Token, Trial, Tried, Unknown, Versions, Waiting, listing,
};
use preapply_core::{Address, Location, ObjectId, Rule};
use preapply_helm::unstable::{History, Manifest, Revision, marked_release, ownership_marks};
use preapply_providers::unstable::helm::HELM;
use preapply_providers::unstable::kubernetes::KUBERNETES;
use preapply_providers::unstable::{PROVIDERS, objects_of, provider_of, read_entry};
use semver::Version;
use serde_json::{Value, json};

use super::values::{
    Merge, NAMESPACE, account, address, deployed, rendering, team, team_namespace,
};
use crate::facts::World;
use crate::rules::{Undecided, decide, foretell};
use crate::snapshot::{Cluster, Query, Snapshot, Trials, Variant};

#[derive(Clone)]
pub(super) struct Scene {
    pub(super) config: Config,
    pub(super) policy: Policy,
    provider_version: Version,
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
    pub(super) chart: Option<fn(&Variant) -> Rendering>,
}

impl Scene {
    /// The newest provider, and an empty modern cluster.
    pub(super) fn empty() -> Self {
        Self {
            config: Config::default(),
            policy: Policy::default(),
            provider_version: Version::new(3, 2, 1),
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
        let marks = json!({});
        let scene = scene
            .change(at, |it| (it.before_sensitive, it.after_sensitive) = (marks.clone(), marks));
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

    pub(super) fn to_plan(&self) -> Plan {
        let mut plan = Plan::default();
        (plan.failure, plan.is_targeted) = (self.failure.clone(), self.is_targeted);
        plan.is_destroy = self.is_destroy;
        for (address, change) in self.changes.clone() {
            plan.insert(address, change);
        }
        for (address, _, entry) in &self.entries {
            plan.deposed.extend(entry["deposed"].as_str().map(|key| (address.clone(), key.into())));
        }
        plan
    }

    pub(super) fn to_state(&self) -> StoredState {
        let read = |(address, provider, entry): (_, _, Value)| {
            read_entry(address, provider, &entry.to_string()).unwrap()
        };
        // Each change but a create starts from an entry, which a test need not spell out.
        let is_stored = |at: &Address| {
            self.entries.iter().any(|(it, ..)| it == at || self.config.destination(it) == *at)
        };
        let implied = self
            .changes
            .iter()
            .filter(|(at, change)| {
                !change.before.is_null() && !change.importing && !is_stored(at) && !at.is_data()
            })
            .filter_map(|(at, change)| {
                let provider = provider_of(at.resource_type())?;
                let object =
                    provider.subject(at.resource_type(), &change.before, &Value::Null).object()?;
                let known =
                    json!({"id": object.path(), "object": {"value": change.before["manifest"]}});
                let mut attributes = change.before.clone().with(known);
                if attributes["metadata"].is_array() {
                    attributes = attributes.meta(json!({"uid": format!("uid-{}", object.name)}));
                }
                let block = self
                    .config
                    .resource(at)
                    .map_or_else(|| self.planned_via[at].clone(), |it| it.provider.clone());
                Some((at.clone(), block, json!({"attributes": attributes})))
            });
        self.entries.iter().cloned().chain(implied).filter_map(read).collect()
    }

    pub(super) fn to_objects(&self) -> Objects {
        objects_of(&self.to_plan(), &self.to_state(), &self.config)
    }

    /// The proposals, and every query that it took to reach them.
    pub(super) fn run(&self) -> Result<(Vec<Proposal>, Vec<Query>), Denied> {
        self.ask(|world| decide(world).map(|it| it.proposals))
    }

    /// What `rules` come to, once their queries are answered.
    pub(super) fn ask<T>(
        &self,
        rules: impl Fn(&World<'_>) -> Result<T, Undecided>,
    ) -> Result<(T, Vec<Query>), Denied> {
        let (plan, state) = (self.to_plan(), self.to_state());
        let objects = objects_of(&plan, &state, &self.config);
        let mut trials = Trials::new();
        let versions = Versions::from([
            (KUBERNETES, self.provider_version.clone()),
            (HELM, Version::new(3, 1, 2)),
        ]);
        let (mut snapshot, mut asked) = (Snapshot::new(), BTreeSet::new());
        loop {
            let world = World {
                plan: &plan,
                state: &state,
                config: &self.config,
                snapshot: &snapshot,
                objects: &objects,
                trials: &trials,
                versions: &versions,
                policy: &self.policy,
            };
            let needs = match rules(&world) {
                Ok(found) => return Ok((found, asked.into_iter().map(|(_, q)| q).collect())),
                Err(Undecided::Denied(denied)) => return Err(denied),
                Err(Undecided::Needs(needs)) => needs,
            };
            for (provider, queries) in needs {
                for query in queries {
                    if self.servers.get(&provider) == Some(&Err(Unknown::Unreachable))
                        && !query.is_optional()
                    {
                        return Err(Denied("the cluster does not answer".into()));
                    }
                    assert!(asked.insert((provider.clone(), query.clone())), "{query:?} twice");
                    match query {
                        Query::Trial(at) => drop(trials.insert(
                            at.clone(),
                            self.trials.get(&at).cloned().unwrap_or_else(accepted),
                        )),
                        query => self.answer(&mut snapshot, &provider, query),
                    }
                }
            }
        }
    }

    pub(super) fn proposals(&self) -> Vec<Proposal> {
        let mut proposals = self.run().unwrap().0;
        if self.is_foretold {
            proposals.extend(self.foreseen().0);
        }
        proposals
    }

    /// The findings of the rules that read the dry run.
    pub(super) fn foreseen(&self) -> (Vec<Proposal>, Coverage) {
        let (decision, coverage) = self.ask(foretell).unwrap().0;
        (decision.proposals, coverage)
    }

    /// One line for each finding: its rule and status, and the work that may go ahead.
    pub(super) fn outcome(&self) -> Vec<String> {
        let line = |proposal: &Proposal| {
            let head = format!("{} {}", proposal.finding.rule, proposal.finding.status);
            let work: Vec<String> = proposal.repairs.iter().map(describe).collect();
            if work.is_empty() || proposal.is_blocked() {
                head
            } else {
                format!("{head}: {}", work.join(", "))
            }
        };
        self.proposals().iter().map(line).collect()
    }

    #[track_caller]
    pub(super) fn only(&self) -> Proposal {
        let mut proposals = self.proposals();
        assert_eq!(proposals.len(), 1, "{proposals:#?}");
        proposals.remove(0)
    }

    /// The entry that the only finding would add.
    #[track_caller]
    pub(super) fn entry(&self) -> NewEntry {
        match self.only().repairs.pop() {
            Some(Repair::State(
                StateEdit::Adopt(entry) | StateEdit::Move { rebuilt: Some(entry), .. },
            )) => entry,
            other => panic!("no new entry: {other:?}"),
        }
    }

    /// Asserts that there is one finding, and that its message or help has `words`.
    #[track_caller]
    pub(super) fn finds(&self, outcome: &str, words: &str) {
        assert_eq!(self.outcome(), [outcome]);
        let finding = self.only().finding;
        let text = format!("{} {}", finding.message, finding.help);
        assert!(text.contains(words), "`{words}` is not in: {text}");
    }

    fn answer(&self, snapshot: &mut Snapshot, provider: &ProviderRef, query: Query) {
        let connect = |server| Cluster {
            is_overridden: self.is_overridden,
            ..Cluster::new(server, self.kubernetes_version.clone(), self.ignored.clone())
        };
        let entry = snapshot.entry(provider.clone());
        let Ok(cluster) = entry.or_insert_with(|| {
            self.servers.get(provider).cloned().unwrap_or(Err(Unknown::Unreachable)).map(connect)
        }) else {
            return;
        };
        let allowed = if self.forbidden.contains(&query) {
            Err(Denied(format!("{query:?}")))
        } else {
            Ok(())
        };
        let parse = |json: &Value| serde_json::from_str::<Live>(&json.to_string()).unwrap();
        match query {
            Query::Cluster | Query::Trial(_) => {}
            Query::Content(object) => {
                let live = self.objects.get(&(cluster.server.clone(), object.clone())).cloned();
                cluster.contents.insert(object, allowed.map(|()| live));
            }
            Query::Rendering(at, variant) => {
                let rendering = self.chart.map(|render| render(&variant));
                cluster.renderings.insert((at, variant), rendering);
            }
            Query::Selection(selection) => {
                let within = self.objects.iter().filter(|((server, it), json)| {
                    let has_label = |pair: &str| {
                        pair.split_once('=')
                            .is_some_and(|(key, value)| json["metadata"]["labels"][key] == value)
                    };
                    (server, &*it.kind) == (&cluster.server, selection.kind)
                        && (selection.namespace.is_none() || selection.namespace == it.namespace)
                        && selection.labels.iter().flat_map(|it| it.split(',')).all(has_label)
                });
                let typed = |((_, it), json): (&(String, ObjectId), &Value)| {
                    json.clone().with(json!({"apiVersion": it.api_version, "kind": it.kind}))
                };
                let found = within.map(typed).collect();
                cluster.selections.insert(selection, allowed.map(|()| found));
            }
            Query::Pod(pod) => {
                let admit = || {
                    let mut trial = accepted();
                    if let Tried::Replied(reply) = &mut trial.result {
                        reply.body = pod.json.parse().unwrap();
                    }
                    trial
                };
                let trial = self.pod.clone().unwrap_or_else(admit);
                cluster.pods.insert(pod, trial);
            }
            Query::Chart(folder) => drop(cluster.charts.insert(folder, None)),
            Query::Release(release) => {
                let history = self.releases.get(&release).cloned().unwrap_or(History::Absent);
                cluster.releases.insert(release, allowed.map(|()| history));
            }
            Query::Object(object) => {
                let live = self.objects.get(&(cluster.server.clone(), object.clone())).map(parse);
                cluster.objects.insert(object, allowed.map(|()| live));
            }
            Query::Group(group) => {
                let kinds = self.objects.keys().map(|(_, it)| it).filter(|it| it.group() == group);
                let served = kinds.map(|it| Served {
                    api_version: it.api_version.clone(),
                    kind: it.kind.clone(),
                    plural: format!("{}s", it.kind.to_lowercase()),
                    is_namespaced: it.namespace.is_some(),
                });
                let served = served.collect();
                cluster.groups.insert(group, allowed.map(|()| served));
            }
            Query::Inventory(scope) => {
                let within = self.objects.iter().filter(|((server, object), _)| {
                    *server == cluster.server
                        && match &scope {
                            Scope::Namespace(name) => object.namespace.as_ref() == Some(name),
                            Scope::Kind(served, _) => object.kind == served.kind,
                        }
                });
                let mut inventory = Inventory::default();
                match allowed {
                    Ok(()) => inventory
                        .objects
                        .extend(within.map(|((_, it), json)| (it.clone(), parse(json)))),
                    Err(_) => inventory.unlisted.push("secrets".into()),
                }
                cluster.inventories.insert(scope, inventory);
            }
            Query::Tokens(namespace) => {
                let tokens = self.objects.iter().filter(|((server, object), json)| {
                    *server == cluster.server
                        && object.namespace.as_ref() == Some(&namespace)
                        && json["type"] == TOKEN_TYPE
                });
                let tokens = tokens.map(|(_, json)| parse(json)).collect();
                cluster.tokens.insert(namespace, allowed.map(|()| tokens));
            }
        }
    }
}

fn accepted() -> Trial {
    let operation = Operation {
        namespace: None,
        group: String::new(),
        version: "v1".into(),
        plural: "others".into(),
        verb: "create",
    };
    Tried::Replied(Reply { operation, code: 201, body: json!({}), warnings: Vec::new() }).into()
}

fn describe(repair: &Repair) -> String {
    match repair {
        Repair::State(StateEdit::Adopt(entry)) => format!("adopt {}", entry.object.path()),
        Repair::State(StateEdit::Move { to, rebuilt: None, .. }) => format!("move to {to}"),
        Repair::State(StateEdit::Move { to, .. }) => format!("rebuild as {to}"),
        Repair::State(StateEdit::Amend { fields, .. }) => {
            let describe = |(path, value): &Field| match value {
                Some(value) => format!("{}={value}", path.last().unwrap()),
                None => format!("no {}", path.join(".")),
            };
            fields.iter().map(describe).collect::<Vec<_>>().join(" ")
        }
        Repair::State(StateEdit::Drop { address }) => format!("drop {address}"),
        Repair::State(StateEdit::Withdraw { address }) => format!("withdraw {address}"),
        Repair::Cluster(_, write) => match write {
            ClusterWrite::Unstick { record } => format!("unstick {}", record.metadata.name),
            ClusterWrite::HandOver { object, .. } => format!("hand over {object}"),
            ClusterWrite::CreateAhead { entry, token: Token::None, .. } => {
                format!("create {}", entry.object.path())
            }
            ClusterWrite::CreateAhead { entry, token, .. } => {
                format!("create {} with a {token:?} token", entry.object.path())
            }
            ClusterWrite::CreateToken { account, .. } => {
                format!("create a token for {}", account.path())
            }
            ClusterWrite::MountToken { account, resource_version } => {
                format!("mount {} at version {resource_version}", account.path())
            }
        },
        Repair::Wait(_, Waiting::Account { account, with_token }) => {
            format!("await {}{}", account.path(), if *with_token { " and its token" } else { "" })
        }
        Repair::Wait(_, Waiting::Deletion { namespace }) => format!("outwait {namespace}"),
        Repair::Stage(stage) => format!("apply {}", listing(&stage.targets)),
        Repair::File(edit) => format!("edit {}", edit.file),
    }
}
