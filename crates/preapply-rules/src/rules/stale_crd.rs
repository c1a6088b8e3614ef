//! `stale-crd`: a chart's `crds/` has what the cluster lacks, and Helm will not update it.

use preapply_core::unstable::{Hook, Served, Step, listing};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Judged, Unread, Verdicts, World, all_at_once, options};
use serde_json::Value;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

const NAMED: usize = 6;

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    verdicts.all.iter().map(|judged| examine(world, judged)).collect()
}

fn examine(world: &World<'_>, Judged { step, trial, .. }: &Judged<'_>) -> Examined {
    let rendering = trial.chart.as_ref().and_then(|chart| chart.rendering.as_ref());
    let Some(rendering) = rendering.filter(|_| !options(step).skips_crds) else { return Ok(None) };
    // A hook that runs a pod is how many charts bring their CRDs up to date.
    let may_update = |hook: &Hook| hook.runs_for(step) && hook.object.name.contains("crd");
    if rendering.hooks.iter().any(may_update)
        || world.opaque_upstream(&step.address).next().is_some()
    {
        return Ok(None);
    }
    let gaps = all_at_once(rendering.definitions.iter().map(|wanted| gap(world, step, wanted)))?;
    let gaps: Vec<String> = gaps.into_iter().flatten().collect();
    let more = (gaps.len() > NAMED).then(|| format!("{} more are behind", gaps.len() - NAMED));
    let message = format!(
        "Helm never updates what is in a chart's crds/, and the cluster is behind: {}. The server \
         drops a field that it does not know.",
        listing(gaps.iter().take(NAMED).cloned().chain(more))
    );
    let help = "Before the apply, update them from the chart and the version that it installs:\n\
                helm show crds CHART --version VERSION | kubectl apply --server-side --force-conflicts -f -";
    Ok((!gaps.is_empty()).then(|| world.diagnose_step(Rule::StaleCrd, step, message).warning(help)))
}

/// What the live CRD lacks of `wanted`.
fn gap(world: &World<'_>, step: &Step, wanted: &Value) -> Result<Option<String>, Unread> {
    let Some(name) = wanted["metadata"]["name"].as_str() else { return Ok(None) };
    let Served { api_version, kind, .. } = Served::definitions();
    let object = ObjectId::new(&api_version, &kind, None, name);
    if world.custody(&step.provider, &object)?.holders().any(Step::writes) {
        return Ok(None);
    }
    let Some(live) = world.live_content(&step.provider, &object)? else { return Ok(None) };
    if live.is_null() {
        return Ok((!step.creates()).then(|| format!("{name} is absent")));
    }
    for version in versions(wanted).filter(|it| it["served"] == true) {
        let number = version["name"].as_str().unwrap_or_default();
        let Some(there) = versions(live).find(|it| it["name"] == number) else {
            return Ok(Some(format!("{name} lacks {number}")));
        };
        let [wanted, there] = [version, there].map(|it| &it["schema"]["openAPIV3Schema"]);
        if let Some(field) = missing_field(wanted, there) {
            return Ok(Some(format!("{name} lacks {}", field.trim_start_matches('.'))));
        }
    }
    Ok(None)
}

fn versions(crd: &Value) -> impl Iterator<Item = &Value> {
    crd["spec"]["versions"].as_array().into_iter().flatten()
}

/// The first field of the `wanted` schema that `live` would drop.
fn missing_field(wanted: &Value, live: &Value) -> Option<String> {
    let mut fields = wanted["properties"].as_object().into_iter().flatten();
    let own = fields.find_map(|(name, schema)| match &live["properties"][name] {
        Value::Null
            if live["x-kubernetes-preserve-unknown-fields"] == true
                || ["apiVersion", "kind", "metadata"].contains(&&**name) =>
        {
            None
        }
        Value::Null => Some(format!(".{name}")),
        there => missing_field(schema, there).map(|rest| format!(".{name}{rest}")),
    });
    let within = |key: &str| {
        wanted[key].is_object().then(|| missing_field(&wanted[key], &live[key])).flatten()
    };
    own.or_else(|| within("items")).or_else(|| within("additionalProperties"))
}
