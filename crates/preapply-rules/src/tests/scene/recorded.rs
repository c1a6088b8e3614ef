//! The scenes of the platform that `tests/e2e/platform.rs` has recorded. What each apply really
//! left stands for the server's answers to its dry run, and for what its charts render.

use std::collections::BTreeMap;

use crate::tests::prelude::*;

const RECORDING: &str = include_str!("platform.jsonl");
const STAGES: [&str; 4] = ["install", "rerun", "upgrade", "destroy"];

/// One part of the recording, as it is before the apply of the stage at `position`.
fn recorded(position: usize, part: &str) -> BTreeMap<String, Value> {
    let lines = RECORDING.lines().map(|line| serde_json::from_str(line).unwrap());
    let so_far = lines.filter(|(stage, its_part, ..): &(&str, &str, String, Value)| {
        *its_part == part && STAGES[..=position].contains(stage)
    });
    let mut values = BTreeMap::new();
    values.extend(so_far.map(|(.., key, value)| (key, value)));
    values.retain(|_, value| !value.is_null());
    values
}

fn objects(position: usize) -> BTreeMap<ObjectId, Value> {
    recorded(position, "live").into_values().map(|it| (identify(&it), it)).collect()
}

fn identify(object: &Value) -> ObjectId {
    let metadata = &object["metadata"];
    let [api_version, kind, name] =
        [&object["apiVersion"], &object["kind"], &metadata["name"]].map(|it| text(it).unwrap());
    ObjectId::new(api_version, kind, text(&metadata["namespace"]), name)
}

/// The last revision of each release, with the Secret that holds it.
fn revisions(objects: &BTreeMap<ObjectId, Value>) -> BTreeMap<ObjectId, (ObjectId, Revision)> {
    let read = |(secret, json): (&ObjectId, &Value)| {
        let revision = read_revision(json, Driver::Secret).ok()?;
        Some((recorded_release(&revision.record)?, (secret.clone(), revision)))
    };
    let mut last = BTreeMap::new();
    last.extend(objects.iter().filter_map(read));
    last
}

impl Scene {
    /// The platform before the apply of `stage`.
    pub(crate) fn platform(stage: &str) -> Self {
        let position = STAGES.iter().position(|it| *it == stage).unwrap();
        let before = objects(position);
        let mut scene = Self::empty().with_dry_run().recorded_plan(position);
        for (at, entry) in recorded(position, "state") {
            scene.entries.push((address(&at), scene.block_for(&at), entry));
        }
        for (path, file) in recorded(position, "chart") {
            let (folder, name) = path.split_once('/').unwrap();
            let files = scene.folders.entry(format!("./{folder}")).or_default();
            files.insert(name.into(), text(&file).unwrap().into());
        }
        for (release, (_, revision)) in revisions(&before) {
            scene = scene.history(release, History::Latest(revision.into()));
        }
        scene = before.iter().fold(scene, |scene, (it, json)| scene.live(it.clone(), json.clone()));
        scene.is_destroy = position + 1 == STAGES.len();

        let after = if scene.is_destroy { BTreeMap::new() } else { objects(position + 1) };
        let apply = Apply { revisions: revisions(&after), before, after };
        for step in scene.to_objects().planned() {
            let object = step.object.as_ref().unwrap();
            let trial = match apply.revisions.get(object) {
                _ if step.destroys() => {
                    let installed = revisions(&apply.before).remove(object);
                    let rendering = installed.and_then(|(_, revision)| revision.rendering());
                    scene.renderings.extend(rendering.map(|it| (step.address.clone(), it)));
                    Trial::default()
                }
                Some((record, revision)) => {
                    let rendering = revision.rendering().unwrap();
                    scene.renderings.insert(step.address.clone(), rendering.clone());
                    apply.of_chart(step, record, rendering)
                }
                None => {
                    let ChartWrite { reply, stand_in, .. } = apply.write(object);
                    Trial { stand_in, ..Tried::Replied(reply).into() }
                }
            };
            scene.trials.insert(step.address.clone(), trial);
        }
        scene
    }

    /// Patches the object that the server would store for `at`, whose namespace is new.
    pub(crate) fn storing(mut self, at: &str, patch: Value) -> Self {
        let reply = self.trials.get_mut(&address(at)).unwrap().stand_in.as_mut().unwrap();
        reply.body = reply.body.take().with(patch);
        self
    }

    fn recorded_plan(mut self, position: usize) -> Self {
        let plan = recorded(position, "plan");
        for (at, block) in recorded(position, "block") {
            let field = |name: &str| plan.get(&format!("{at} {name}")).cloned().unwrap_or_default();
            let action = match text(&field("actions")[0]).unwrap() {
                "create" => Action::Create,
                "no-op" => Action::Nothing,
                "update" => Action::Update,
                "delete" => Action::Delete,
                other => panic!("{at} has the action {other}"),
            };
            let blocks = |key| items(&block[key]).filter_map(text).map(address).collect();
            self = self.plan(&at, action, json!({})).block(&at, |it| {
                (it.references, it.depends_on) = (blocks("references"), blocks("depends_on"));
            });
            self = self.change(&at, |it| {
                [it.before, it.after, it.unknown] = ["before", "after", "after_unknown"].map(field);
                [it.before_sensitive, it.after_sensitive] =
                    ["before_sensitive", "after_sensitive"].map(field);
            });
        }
        self
    }
}

/// The cluster on each side of one apply.
struct Apply {
    before: BTreeMap<ObjectId, Value>,
    after: BTreeMap<ObjectId, Value>,
    revisions: BTreeMap<ObjectId, (ObjectId, Revision)>,
}

impl Apply {
    fn of_chart(&self, release: &Step, record: &ObjectId, rendering: Rendering) -> Trial {
        let definitions = rendering.definitions.iter().map(identify);
        let home = record.home().filter(|_| release.change.after["create_namespace"] == true);
        let early = definitions.chain(home).filter(|_| release.creates());
        let mut writes = Vec::from_iter(early.map(|it| self.write(&it)));
        writes.push(ChartWrite { object: release.object.clone().unwrap(), ..self.write(record) });
        let is_changed = |it: &&ObjectId| self.before.get(it) != self.after.get(it);
        writes.extend(rendering.objects.keys().filter(is_changed).map(|it| self.write(it)));
        let rendering = Some(rendering);
        let chart = ChartTrial { writes, rendering, has_rendered: true, ..ChartTrial::default() };
        Trial { chart: Some(chart), ..Trial::default() }
    }

    /// A dry run answers before any controller has seen the write.
    fn write(&self, object: &ObjectId) -> ChartWrite {
        let (old, mut body) = (self.before.get(object), self.after[object].clone());
        let revision =
            FieldPath::of(&["metadata", "annotations", "deployment.kubernetes.io/revision"]);
        for path in [FieldPath::of(&["status"]), FieldPath::of(&["spec", "volumeName"]), revision] {
            match old.map(|old| path.get(old)).filter(|it| !it.is_null()) {
                Some(value) => *path.entry(&mut body) = value.clone(),
                None => path.remove(&mut body),
            }
        }
        let (verb, code) = if old.is_some() { ("patch", 200) } else { ("create", 201) };
        let operation = Operation {
            verb,
            plural: plural(object).map_or(format!("{}s", object.kind.to_lowercase()), Into::into),
            ..Reply::unserved(object).operation
        };
        let reply = Reply { operation, code, body, warnings: Vec::new() };
        let home = object.namespace.as_deref().map(ObjectId::namespace);
        let (reply, stand_in) = match home.filter(|it| !self.before.contains_key(it)) {
            Some(home) => {
                let body = json!({"details": {"kind": "namespaces", "name": home.name}});
                (Reply { code: 404, body, ..reply.clone() }, Some(reply))
            }
            None => (reply, None),
        };
        ChartWrite { object: object.clone(), reply, stand_in }
    }
}
