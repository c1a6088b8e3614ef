//! Makes a [`World`] of a scene, and runs rules on it until their queries are answered.

use std::collections::BTreeSet;

use preapply_core::Address;
use preapply_core::unstable::{Denied, Objects, Plan, Proposal, StoredState, Unknown, Versions};
use preapply_providers::unstable::helm::HELM;
use preapply_providers::unstable::kubernetes::KUBERNETES;
use preapply_providers::unstable::{objects_of, provider_of, read_entry};
use semver::Version;
use serde_json::{Value, json};

use super::Scene;
use super::answers::accepted;
use crate::rules::decide;
use crate::tests::values::Merge;
use preapply_picture::unstable::{Query, Snapshot, Trials, Undecided, World};

impl Scene {
    pub(crate) fn to_plan(&self) -> Plan {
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

    pub(crate) fn to_state(&self) -> StoredState {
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

    pub(crate) fn to_objects(&self) -> Objects {
        objects_of(&self.to_plan(), &self.to_state(), &self.config)
    }

    /// The proposals, and every query that it took to reach them.
    pub(crate) fn run(&self) -> Result<(Vec<Proposal>, Vec<Query>), Denied> {
        self.ask(|world| decide(world).map(|it| it.proposals))
    }

    /// What `rules` come to, once their queries are answered.
    pub(crate) fn ask<T>(
        &self,
        rules: impl Fn(&World<'_>) -> Result<T, Undecided>,
    ) -> Result<(T, Vec<Query>), Denied> {
        let (plan, state) = (self.to_plan(), self.to_state());
        let objects = objects_of(&plan, &state, &self.config);
        let mut trials = Trials::new();
        let mut versions = Versions::from([
            (KUBERNETES, self.provider_version.clone()),
            (HELM, Version::new(3, 1, 2)),
        ]);
        versions.extend(self.other_versions.clone());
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
}
