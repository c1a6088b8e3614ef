//! `ignored-input`: something that is configured would never arrive.

use preapply_core::Rule;
use preapply_core::unstable::{FieldPath, Rendering, Step, Variant, listing};
use preapply_picture::unstable::{Judged, Unread, Verdicts, World, all_at_once};
use preapply_providers::unstable::{Caveat, provider_for};
use serde_json::Value;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { check, foretell, ..Logic::NONE };

/// Each costs a run of Helm.
const MOST_TRIED_ALONE: usize = 4;

fn check(world: &World<'_>) -> Vec<Examined> {
    let examine = |step: &Step| {
        let Caveat { what, help } =
            provider_for(&step.provider).unsent_input(step, world.config)?;
        let diagnosis = world.diagnose_step(Rule::IgnoredInput, step, what);
        Some(if step.writes() { diagnosis.blocked(help) } else { diagnosis.warning(help) })
    };
    world
        .objects
        .planned()
        .filter(|step| step.holds_afterwards())
        .map(|step| Ok(examine(step)))
        .collect()
}

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    verdicts
        .all
        .iter()
        .filter(|_| world.policy.only.is_none())
        .map(|judged| unread_values(world, judged))
        .collect()
}

fn unread_values(world: &World<'_>, Judged { step, trial, .. }: &Judged<'_>) -> Examined {
    let tried = trial.chart.as_ref().and_then(|chart| chart.rendering.as_ref());
    let Some(tried) = tried.filter(|it| !it.unmentioned.is_empty()) else { return Ok(None) };
    let anchored = provider_for(&step.provider).releases().map(|it| it.anchored_values(step));
    // A template or `yamlencode` leaves no anchor, but such keys go by the name `x-...`.
    let holds_anchor = |path: &FieldPath| {
        anchored.iter().flatten().any(|it| it.overlaps(path)) || path.to_string().starts_with("x-")
    };
    let mut unread = tried.unmentioned.clone();
    unread.retain(|path| !holds_anchor(path));
    if !unread.is_empty() && !changes_nothing(world, step, tried, &unread)? {
        let few = unread.chunks(1).take(MOST_TRIED_ALONE).filter(|_| unread.len() > 1);
        let each = all_at_once(few.map(|one| changes_nothing(world, step, tried, one)))?;
        unread = unread
            .into_iter()
            .zip(each)
            .filter_map(|(it, is_unread)| is_unread.then_some(it))
            .collect();
    }
    let message = format!(
        "The chart does not read {}: its defaults and templates have no such key, and it renders the same without.",
        listing(&unread)
    );
    let help = "Look the right key up with `helm show values`, or remove this one.";
    Ok((!unread.is_empty())
        .then(|| world.diagnose_step(Rule::IgnoredInput, step, message).warning(help)))
}

/// Whether the chart renders as `tried` without the values at `paths`.
fn changes_nothing(
    world: &World<'_>,
    release: &Step,
    tried: &Rendering,
    paths: &[FieldPath],
) -> Result<bool, Unread> {
    let Ok(mut values) = serde_json::from_str::<Value>(&tried.values) else { return Ok(false) };
    paths.iter().for_each(|path| path.remove(&mut values));
    let Some(without) = world.rendering(release, Variant::With(values.to_string()))? else {
        return Ok(false);
    };
    let found = tried.differences(without);
    if tried.subcharts != without.subcharts {
        return Ok(false);
    } else if found.is_empty() {
        return Ok(true);
    }
    let generated = world.generated_fields(release, tried)?;
    Ok(found.iter().all(|it| generated.contains(it)))
}
