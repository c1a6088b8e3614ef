//! `stale-crd`: a chart's `crds/` has what the cluster lacks, and Helm will not update it.

use preapply_core::unstable::{Hook, Rendering, Served, Step, Variant, listing};
use preapply_core::{ObjectId, Rule};
use preapply_crds::unstable::{Definition, dropped_fields};
use preapply_picture::unstable::{Judged, Unread, Verdicts, World, all_at_once, options};
use preapply_providers::unstable::provider_for;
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
    let definitions = match &trial.chart {
        Some(chart) if step.creates() => &chart.definitions,
        _ if may_have_new_subcharts(world, step, rendering)? => {
            &world.rendering(step, Variant::Definitions)?.unwrap_or(rendering).definitions
        }
        _ => &rendering.definitions,
    };
    let gaps = all_at_once(definitions.iter().map(|wanted| gap(world, step, wanted)))?;
    let gaps: Vec<String> = gaps.into_iter().flatten().collect();
    let more = (gaps.len() > NAMED).then(|| format!("{} more are behind", gaps.len() - NAMED));
    let message = format!(
        "Helm never updates what is in a chart's crds/, and the cluster is behind: {}. The server \
         drops a field that it does not know.",
        listing(gaps.iter().take(NAMED).cloned().chain(more))
    );
    let chart = provider_for(&step.provider).releases().map(|it| it.chart_arguments(step));
    let help = format!(
        "Before the apply, update them from the chart that it installs:\n\
         helm show crds {} | kubectl apply --server-side --force-conflicts -f -",
        chart.unwrap_or_default()
    );
    Ok((!gaps.is_empty()).then(|| world.diagnose_step(Rule::StaleCrd, step, message).warning(help)))
}

/// A record holds no subcharts, so their CRDs cost a run of Helm. Those of a published chart change
/// only with its version.
fn may_have_new_subcharts(
    world: &World<'_>,
    step: &Step,
    rendering: &Rendering,
) -> Result<bool, Unread> {
    let local = options(step).local_chart.map(|it| world.local_chart(&step.provider, &it));
    Ok(match local.transpose()?.flatten() {
        Some(files) => files.keys().any(|it| it.starts_with("charts/")),
        None => {
            !rendering.subcharts.is_empty()
                && world.latest(step)?.is_none_or(|it| it.chart != rendering.chart)
        }
    })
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
    let lack = |version| match [wanted, live].map(|it| Definition(it).schema(version)) {
        [Some(wanted), Some(there)] => Some(dropped_fields(wanted, there).first()?.to_string()),
        _ => Some(version.into()),
    };
    Ok(Definition(wanted).served().find_map(lack).map(|it| format!("{name} lacks {it}")))
}
