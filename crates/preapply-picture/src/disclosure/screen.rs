//! The names, keys and values of one address that a secret may have shaped.

use std::collections::BTreeMap;

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Config, FieldPath, HIDDEN, Rendering, SensitiveNames, Side, Step, UNKNOWN, fields, items,
    leaves, text, words,
};
use preapply_helm::unstable::History;
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use super::witness::secret_inputs;
use crate::snapshot::Unread;
use crate::world::World;

/// A key can be as common a word as `token`, so it is hidden only where it is named as one.
const BEFORE_A_KEY: [&str; 6] = [".", "[", "\"", "key ", "label ", "annotation "];

/// Whether a text is about to be shown. It is told whether that is the name of an object.
pub(crate) type IsShown<'s> = &'s dyn Fn(&str, bool) -> bool;

/// What must be hidden of the texts that are about to be shown.
#[derive(Default)]
pub struct Screen(BTreeMap<String, Role>);

/// What a text is in an object. One that is several counts as the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Key,
    Value,
    Name,
}

impl Screen {
    /// It asks for a witness only where something that `is_shown` needs one.
    pub(crate) fn new(
        world: &World<'_>,
        step: &Step,
        is_shown: IsShown<'_>,
    ) -> Result<Self, Unread> {
        let mut screen = if step.is_release() {
            Self::of_release(world, step, is_shown)?
        } else {
            Self::of_resource(step, world.config)
        };
        // The plan prints these, or else the whole run hides them.
        let own = [step.name(), step.namespace(), Some(&step.subject.kind)];
        screen
            .0
            .retain(|text, _| !text.is_empty() && text != UNKNOWN && !own.contains(&Some(text)));
        Ok(screen)
    }

    /// A resource's attributes are its object, so what the plan hides of them is all there is.
    /// A key that its block spells out is no secret.
    pub fn of_resource(step: &Step, config: &Config) -> Self {
        let (mut screen, block) = (Self::default(), config.resource(&step.address));
        // Whoever consents to an adoption must be told which of the live keys go.
        let is_adopted = step.entry.as_ref().is_some_and(|it| it.is_unapplied_adoption());
        for side in [Side::After, Side::Before].into_iter().take(if is_adopted { 1 } else { 2 }) {
            for secret in provider_for(&step.provider).secrets(step, side) {
                screen.add(&secret, Role::Value);
            }
        }
        // No rule reads a Secret's values, and a token's has its namespace among them.
        screen.0.retain(|text, role| match role {
            Role::Key => block.is_none_or(|it| !it.literal_keys.contains(text)),
            Role::Value | Role::Name => !step.is_kind("Secret"),
        });
        screen
    }

    fn of_release(
        world: &World<'_>,
        release: &Step,
        is_shown: IsShown<'_>,
    ) -> Result<Self, Unread> {
        let chart = world.trials.get(&release.address).and_then(|it| it.chart.as_ref());
        let rendering = chart.and_then(|it| it.rendering.as_ref());
        let (mut new, mut old, mut public) = (Self::default(), Self::default(), rendering);
        if let Some(chart) = chart.filter(|_| world.needs_witness(release, Side::After)) {
            new.add_objects(rendering.into_iter().flat_map(Rendering::all));
            let met = chart.foreign_objects.iter().map(|(object, _)| object);
            let met = chart.writes.iter().map(|it| &it.object).chain(met);
            new.add_objects(met.map(|object| (object, &Value::Null)));
            public = None;
        }
        if let Some(History::Latest(latest)) = world.read_history(release)
            && world.needs_witness(release, Side::Before)
        {
            let manifests = latest.deployed.iter().chain([&latest.manifest]);
            old.add_objects(manifests.filter_map(|it| it.contents()).flatten());
            old.add_objects(latest.hooks().iter().map(|it| (&it.object, &it.content)));
        }
        for screen in [&mut new, &mut old] {
            screen.0.retain(|text, role| is_shown(text, *role == Role::Name));
        }

        let today = new.prove(world, release, Side::After)?;
        // A secret may be a word that the chart has elsewhere too.
        let proven = today.map(Rendering::all).unwrap_or_default();
        let shaped = rendering.filter(|_| today.is_some()).into_iter().flat_map(Rendering::all);
        let shaped = shaped.filter(|(it, _)| !proven.contains_key(it) && is_shown(&it.name, true));
        new.0.extend(shaped.map(|(it, _)| (it.name.clone(), Role::Name)));

        public.or(today).into_iter().for_each(|it| old.remove_all_in(it));
        old.prove(world, release, Side::Before)?;
        new.0.append(&mut old.0);
        new.add_keys_of_inputs(world, release, is_shown);
        Ok(new)
    }

    /// Takes out what a witness has too, and returns that.
    fn prove<'a>(
        &mut self,
        world: &World<'a>,
        release: &Step,
        side: Side,
    ) -> Result<Option<&'a Rendering>, Unread> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let (witness, all) = (world.witness(release, side)?, self.0.clone());
        match witness.rendered {
            Ok(rendering) => self.remove_all_in(rendering),
            // With no proof at all, words such as `delete` in a role would leave no sentence whole.
            Err(_) => self.0.retain(|text, role| {
                *role != Role::Value || !text.bytes().all(|it| it.is_ascii_alphabetic())
            }),
        }
        if witness.is_lenient || witness.rendered.is_err() {
            let inputs = leaves(secret_inputs(release, side).into());
            let known = inputs.iter().filter_map(|it| all.get_key_value(text(it)?));
            self.0.extend(known.map(|(text, role)| (text.clone(), *role)));
        }
        Ok(witness.rendered.as_ref().ok())
    }

    /// A witness has the keys of a sensitive values file as they are, and Helm makes a key of what
    /// follows a comma in a password. Those that the chart does not have by itself are secret.
    fn add_keys_of_inputs(&mut self, world: &World<'_>, release: &Step, is_shown: IsShown<'_>) {
        let mut inputs = Self::default();
        for input in [Side::Before, Side::After].iter().flat_map(|it| secret_inputs(release, *it)) {
            inputs.add(&input, Role::Value);
            let split = text(&input).and_then(|it| it.split_once(',')).unwrap_or_default().1;
            inputs.0.extend(split.split([',', '=', '.', '[']).map(|it| (it.into(), Role::Key)));
        }
        inputs.0.retain(|key, role| *role == Role::Key && is_shown(key, false));
        if !inputs.0.is_empty() {
            let vocabulary = world.vocabulary(release);
            let is_secret = |key: &String| !words(key).all(|word| vocabulary.contains(word));
            self.0.extend(inputs.0.into_keys().filter(is_secret).map(|key| (key, Role::Value)));
        }
    }

    fn add_objects<'v>(&mut self, objects: impl Iterator<Item = (&'v ObjectId, &'v Value)>) {
        for (object, content) in objects.filter(|(it, _)| !it.is_release()) {
            let named = fields(content).filter(|(key, _)| *key != "apiVersion" && *key != "kind");
            named.for_each(|(_, field)| self.add(field, Role::Value));
            for name in object.namespace.iter().chain([&object.name]) {
                self.add(&name.as_str().into(), Role::Name);
            }
        }
    }

    fn add(&mut self, value: &Value, role: Role) {
        visit(value, role, &mut |text, role| {
            let known = self.0.entry(text.into()).or_insert(role);
            *known = role.max(*known);
        });
    }

    fn remove_all_in(&mut self, public: &Rendering) {
        for (object, content) in public.all() {
            visit(content, Role::Value, &mut |text, _| _ = self.0.remove(text));
            object.namespace.iter().chain([&object.name]).for_each(|it| _ = self.0.remove(it));
        }
    }

    /// The names of objects among what it hides.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter(|(_, role)| **role == Role::Name).map(|(name, _)| name.clone())
    }

    /// Whether the whole of `text` is to be hidden.
    pub(crate) fn hides(&self, text: &str) -> bool {
        self.0.contains_key(text)
    }

    pub(crate) fn path(&self, path: &FieldPath) -> FieldPath {
        path.hiding(|text| self.hides(text))
    }

    pub(crate) fn object(&self, object: &ObjectId) -> ObjectId {
        let mut object = object.clone();
        let names = object.namespace.iter_mut().chain([&mut object.name]);
        names.filter(|name| self.hides(name)).for_each(|name| *name = HIDDEN.into());
        object
    }

    /// `text` without what is to be hidden, except in `address`, which Terraform prints too.
    pub fn hide_around(&self, text: &str, address: &str) -> String {
        let found = |is_key| {
            let found = self
                .0
                .iter()
                .filter(|(it, role)| (**role == Role::Key) == is_key && text.contains(*it));
            SensitiveNames::from_iter(found.map(|(it, _)| it.clone()))
        };
        let (keys, others) = (found(true), found(false));
        let parts = text.split(address).map(|it| keys.hide_after(&others.hide(it), &BEFORE_A_KEY));
        parts.collect::<Vec<_>>().join(address)
    }
}

impl World<'_> {
    /// The names of all objects that a secret may have shaped, for an error that ends the run before
    /// any is proven.
    pub fn unproven_names(&self) -> SensitiveNames {
        let mut all = Screen::default();
        let may_be_shaped = |step: &&Step| {
            [Side::Before, Side::After].iter().any(|it| self.needs_witness(step, *it))
        };
        for release in self.objects.releases().filter(may_be_shaped) {
            let chart = self.trials.get(&release.address).and_then(|it| it.chart.as_ref());
            let new =
                chart.and_then(|it| it.rendering.as_ref()).into_iter().flat_map(Rendering::all);
            let old = match self.read_history(release) {
                Some(History::Latest(latest)) => latest.manifest.contents(),
                _ => None,
            };
            all.add_objects(new.chain(old.into_iter().flatten()));
        }
        all.names().collect()
    }
}

/// Calls `found` with each key, string and number within `value`.
fn visit(value: &Value, role: Role, found: &mut dyn FnMut(&str, Role)) {
    match value {
        Value::String(text) => found(text, role),
        Value::Number(number) => found(&number.to_string(), role),
        _ => {
            fields(value).for_each(|(key, _)| found(key, Role::Key));
            let within = items(value).chain(fields(value).map(|(_, field)| field));
            within.for_each(|inner| visit(inner, role, found));
        }
    }
}
