//! A situation while it is drawn.

use preapply_tests::text;
use serde_json::{Value, json};

use super::dice::Dice;
use crate::audit::situation::{NAMESPACE, Provider, Resource, Situation, Wait};

/// The name of the release, where the provider is a chart.
const RELEASE: &str = "app";

pub(super) struct Draft {
    pub(super) dice: Dice,
    /// The provider of what the situation is about.
    pub(super) provider: Provider,
    pub(super) situation: Situation,
}

/// Which configuration a resource is in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    First,
    /// An apply that fails, between the other two.
    Second,
    Planned,
}

impl Draft {
    pub(super) fn new(dice: Dice, provider: Provider, namespace: String) -> Self {
        let situation =
            Situation { namespace, about: format!("{provider:?}"), ..Situation::default() };
        Self { dice, provider, situation }
    }

    pub(super) fn note(&mut self, what: impl AsRef<str>) {
        self.situation.about += &format!(", {}", what.as_ref());
    }

    /// Declares `object` with the situation's provider: in its one chart, or as a resource.
    pub(super) fn declare(&mut self, stage: Stage, object: Value, wait: Wait) -> &mut Resource {
        if self.provider != Provider::Chart {
            return self.declare_with(self.provider, stage, object, wait);
        }
        let all = self.resources(stage);
        let at = all.iter().position(|it| it.name == RELEASE).unwrap_or_else(|| {
            all.push(Resource::new(RELEASE, Provider::Chart, wait, Vec::new()));
            all.len() - 1
        });
        all[at].objects.push(object);
        &mut all[at]
    }

    /// Declares `object` as a resource of its own.
    pub(super) fn declare_with(
        &mut self,
        provider: Provider,
        stage: Stage,
        object: Value,
        wait: Wait,
    ) -> &mut Resource {
        let name = text(&object["metadata"]["name"]).replace(NAMESPACE, "own");
        let name = format!("{}-{name}", text(&object["kind"]).to_lowercase());
        self.resources(stage).push_mut(Resource::new(&name, provider, wait, vec![object]))
    }

    /// Has something that the planned resources need go from `old` to `new`: mostly ahead of them,
    /// and now and then unordered.
    pub(super) fn declare_support(&mut self, old: Option<Value>, new: Option<Value>) {
        let has_chart = |it: &Vec<Resource>| it.iter().any(|it| it.name == RELEASE);
        let is_in_chart = has_chart(&self.situation.planned)
            && (old.is_none() || self.situation.earlier.first().is_some_and(has_chart))
            && !self.dice.one_in(3);
        let provider = self.dice.pick(&[Provider::Typed, Provider::Typed, Provider::Kubectl]);
        let is_ordered = !self.dice.one_in(6);
        let earlier =
            [Stage::First, Stage::Second].into_iter().take(self.situation.earlier.len().max(1));
        let versions = earlier.map(|it| (it, old.clone())).chain([(Stage::Planned, new)]);
        for (stage, object) in
            Vec::from_iter(versions.filter_map(|(it, object)| Some((it, object?))))
        {
            if is_in_chart {
                self.declare(stage, object, Wait::No);
                continue;
            }
            let name = self.declare_with(provider, stage, object, Wait::No).name.clone();
            for other in self.resources(stage).iter_mut().filter(|it| it.name != name) {
                other
                    .depends_on
                    .extend((is_ordered || stage != Stage::Planned).then(|| name.clone()));
            }
        }
    }

    /// Has `object` be there without Terraform, where a chart can take it over.
    pub(super) fn leave_for_adoption(&mut self, mut object: Value) {
        if self.provider == Provider::Chart {
            let metadata = &mut object["metadata"];
            metadata["labels"]["app.kubernetes.io/managed-by"] = json!("Helm");
            metadata["annotations"]["meta.helm.sh/release-name"] = json!(RELEASE);
            metadata["annotations"]["meta.helm.sh/release-namespace"] = json!(NAMESPACE);
        }
        self.situation.by_hand_then.push(object);
    }

    pub(super) fn wait(&mut self) -> Wait {
        if self.dice.one_in(6) { Wait::No } else { Wait::Yes }
    }

    pub(super) fn finish(self) -> Situation {
        self.situation
    }

    pub(super) fn resources(&mut self, stage: Stage) -> &mut Vec<Resource> {
        let (number, earlier) = (stage as usize, &mut self.situation.earlier);
        if stage == Stage::Planned {
            return &mut self.situation.planned;
        }
        earlier.resize_with(earlier.len().max(number + 1), Vec::new);
        &mut earlier[number]
    }
}

/// A core object with these fields.
pub(super) fn object(kind: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = json!("v1");
    fields["kind"] = json!(kind);
    fields["metadata"]["name"] = json!(name);
    fields
}

/// An amount of cpu, as the server writes it.
pub(super) fn cpu(millis: u64) -> String {
    if millis.is_multiple_of(1000) { (millis / 1000).to_string() } else { format!("{millis}m") }
}

pub(super) fn claim_spec(gibibytes: u64, class: Option<&str>) -> Value {
    let mut spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": format!("{gibibytes}Gi")}}});
    if let Some(class) = class {
        spec["storageClassName"] = json!(class);
    }
    spec
}
