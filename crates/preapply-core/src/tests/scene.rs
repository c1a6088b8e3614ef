//! Builds a [`World`], and answers its queries from clusters in memory.

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde_json::{Value, json};

use super::values::{Merge, NAMESPACE, account, address, team, team_namespace};
use crate::facts::World;
use crate::model::*;
use crate::providers::{Changes, Claims, read_entry};
use crate::rules::{Undecided, decide};

#[derive(Clone)]
pub(super) struct Scene {
    pub(super) config: Config,
    pub(super) policy: Policy,
    provider_version: Version,
    kubernetes_version: Version,
    steps: BTreeMap<Address, Step>,
    failure: Option<String>,
    is_targeted: bool,
    entries: Vec<(Address, ProviderRef, Value)>,
    /// The provider block that the next calls are about.
    current: ProviderRef,
    servers: BTreeMap<ProviderRef, Result<String, Unknown>>,
    objects: BTreeMap<(String, ObjectId), Value>,
    releases: BTreeMap<ObjectId, History>,
    forbidden: BTreeSet<Query>,
    ignored: Ignored,
}

impl Scene {
    /// The newest provider, and an empty modern cluster.
    pub(super) fn empty() -> Self {
        Self {
            config: Config::default(),
            policy: Policy::default(),
            provider_version: Version::new(3, 2, 1),
            kubernetes_version: Version::new(1, 34, 0),
            steps: BTreeMap::new(),
            failure: None,
            is_targeted: false,
            entries: Vec::new(),
            current: ProviderRef::default(),
            servers: BTreeMap::new(),
            objects: BTreeMap::new(),
            releases: BTreeMap::new(),
            forbidden: BTreeSet::new(),
            ignored: Ignored::default(),
        }
        .via(ProviderRef::default(), Ok("https://main"))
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
        self.servers.insert(provider.clone(), server.map(Into::into));
        self.config.providers.insert(provider.clone(), Location::new("providers.tf", 1));
        Self { current: provider, ..self }
    }

    pub(super) fn create(self, at: &str, after: Value) -> Self {
        self.plan(at, Action::Create, after)
    }

    /// Adds a step, and unless it lets go of the object, its block.
    pub(super) fn plan(mut self, at: &str, action: Action, values: Value) -> Self {
        let (before, after) = match action {
            Action::Create | Action::Read => (Value::Null, values),
            Action::Delete | Action::Forget => (values, Value::Null),
            _ => (values.clone(), values),
        };
        let is_declared = !after.is_null();
        let step = Step { action, before, after, unknown: json!({}), ..Step::default() };
        self.steps.insert(address(at), step);
        if is_declared { self.block(at, |_| {}) } else { self }
    }

    pub(super) fn step(mut self, at: &str, edit: impl FnOnce(&mut Step)) -> Self {
        edit(self.steps.get_mut(&address(at)).unwrap());
        self
    }

    /// Makes one attribute of `metadata` known only after the apply.
    pub(super) fn unknown(self, at: &str, attribute: &str) -> Self {
        self.step(at, |step| {
            step.after["metadata"][0].as_object_mut().unwrap().remove(attribute);
            step.unknown = step.unknown.take().meta(json!({attribute: true}));
        })
    }

    pub(super) fn block(mut self, at: &str, edit: impl FnOnce(&mut ResourceConfig)) -> Self {
        let line = self.config.resources.len() + 1;
        edit(self.config.resources.entry(address(at).block()).or_insert_with(|| ResourceConfig {
            location: Some(Location::new("main.tf", line)),
            provider: self.current.clone(),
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
        let path = path.iter().map(|&step| step.into()).collect();
        self.block(at, |block| block.ignore_changes.push(path))
    }

    pub(super) fn reads_secret_name(self, of: &str) -> Self {
        self.block(of, |block| block.secret_name_read_at = Some(Location::new("outputs.tf", 7)))
    }

    pub(super) fn moved(mut self, from: &str, to: &str) -> Self {
        let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
        self.config.moved.push(Moved { module: Default::default(), from, to });
        self
    }

    pub(super) fn fails(self, error: &str) -> Self {
        Self { failure: Some(error.into()), ..self }
    }

    pub(super) fn targeted(self) -> Self {
        Self { is_targeted: true, ..self }
    }

    /// Adds an entry whose uid is the one that [`Self::live`] gives.
    pub(super) fn stored(mut self, at: &str, id: &str, patch: Value) -> Self {
        let uid = format!("uid-{}", id.rsplit('/').next().unwrap());
        let entry = json!({"attributes": {"id": id, "metadata": [{"uid": uid}]}}).with(patch);
        self.entries.push((address(at), self.current.clone(), entry));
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
        self.policy.skip.push(rule);
        self
    }

    pub(super) fn to_plan(&self) -> Plan {
        let mut plan = Plan::default();
        (plan.failure, plan.is_targeted) = (self.failure.clone(), self.is_targeted);
        for (address, step) in self.steps.clone() {
            plan.insert(address, step);
        }
        plan
    }

    pub(super) fn to_state(&self) -> StoredState {
        let read = |(address, provider, entry): (_, _, Value)| {
            read_entry(address, provider, &entry.to_string()).unwrap()
        };
        self.entries.iter().cloned().filter_map(read).collect()
    }

    /// The proposals, and every query that it took to reach them.
    pub(super) fn run(&self) -> Result<(Vec<Proposal>, Vec<Query>), Denied> {
        self.ask(decide)
    }

    /// What `rules` come to, once their queries are answered.
    pub(super) fn ask<T>(
        &self,
        rules: impl Fn(&World<'_>) -> Result<T, Undecided>,
    ) -> Result<(T, Vec<Query>), Denied> {
        let (plan, state) = (self.to_plan(), self.to_state());
        let (changes, claims) =
            (Changes::new(&plan, &self.config), Claims::new(&plan, &state, &self.config));
        let versions = Versions::from([
            (Provider::Kubernetes, self.provider_version.clone()),
            (Provider::Helm, Version::new(3, 1, 2)),
        ]);
        let (mut snapshot, mut asked) = (Snapshot::new(), BTreeSet::new());
        loop {
            let world = World {
                plan: &plan,
                state: &state,
                config: &self.config,
                snapshot: &snapshot,
                changes: &changes,
                claims: &claims,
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
                    assert!(asked.insert((provider.clone(), query.clone())), "{query:?} twice");
                    self.answer(&mut snapshot, &provider, query);
                }
            }
        }
    }

    pub(super) fn proposals(&self) -> Vec<Proposal> {
        self.run().unwrap().0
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
            Some(Repair::Adopt(entry) | Repair::Move { rebuilt: Some(entry), .. }) => entry,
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
        let connect =
            |server| Cluster::new(server, self.kubernetes_version.clone(), self.ignored.clone());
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
            Query::Cluster => {}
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

fn describe(repair: &Repair) -> String {
    match repair {
        Repair::Adopt(entry) => format!("adopt {}", entry.object.path()),
        Repair::Move { to, rebuilt: None, .. } => format!("move to {to}"),
        Repair::Move { to, .. } => format!("rebuild as {to}"),
        Repair::Amend { fields, .. } => {
            let describe = |(path, value): &Field| match value {
                Some(value) => format!("{}={value}", path.last().unwrap()),
                None => format!("no {}", path.join(".")),
            };
            fields.iter().map(describe).collect::<Vec<_>>().join(" ")
        }
        Repair::Drop { address } => format!("drop {address}"),
        Repair::Unstick { record, .. } => format!("unstick {}", record.metadata.name),
        Repair::HandOver { object, .. } => format!("hand over {object}"),
        Repair::ApplyFirst(stage) => format!("apply {}", listing(&stage.targets)),
        Repair::Withdraw { address } => format!("withdraw {address}"),
        Repair::CreateAhead { entry, token: Token::None, .. } => {
            format!("create {}", entry.object.path())
        }
        Repair::CreateAhead { entry, token, .. } => {
            format!("create {} with a {token:?} token", entry.object.path())
        }
        Repair::CreateToken { account, .. } => format!("create a token for {}", account.path()),
        Repair::MountToken { account, resource_version, .. } => {
            format!("mount {} at version {resource_version}", account.path())
        }
        Repair::AwaitAccount { account, with_token, .. } => {
            format!("await {}{}", account.path(), if *with_token { " and its token" } else { "" })
        }
        Repair::AwaitDeletion { namespace, .. } => format!("outwait {namespace}"),
        Repair::Insert(edit) => format!("edit {}", edit.file),
    }
}
