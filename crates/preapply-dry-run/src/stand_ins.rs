//! Tries a release whose values are partly unknown, and keeps only what does not depend on them.

use preapply_core::ObjectId;
use preapply_core::unstable::{Reply, Trial, Tried};

/// A template takes the first for true and the second for false. Both pass as a name or a label.
pub(crate) const STAND_INS: [&str; 2] = ["known-after-apply", "false"];

/// What holds of `trial`, given how the `other` went with other stand-ins.
pub(crate) fn what_both_show(mut trial: Trial, other: &Trial) -> Trial {
    let unknown = "some of its values will not be known until the apply";
    let (Some(chart), Some(other)) = (&mut trial.chart, &other.chart) else {
        return Trial::not(unknown);
    };
    let (Some(ours), Some(theirs)) = (chart.rendering.take(), &other.rendering) else {
        let is_same = chart.failure.as_ref().map(Reply::message)
            == other.failure.as_ref().map(Reply::message);
        // A chart may insist on a form of value that no stand-in has. Only its text fails for all.
        let is_in_the_text =
            chart.failure.as_ref().is_some_and(|it| it.message().contains("parse error at"));
        return if is_same && is_in_the_text { trial } else { Trial::not(unknown) };
    };
    let mut dependent: Vec<ObjectId> =
        ours.differences(theirs).into_iter().map(|(object, _)| object).collect();
    dependent.sort();
    dependent.dedup();
    let is_independent = |object: &ObjectId| {
        !dependent.iter().any(|it| it.kind == object.kind && it.name == object.name)
    };
    chart.approximate = ours.objects;
    chart
        .approximate
        .retain(|object, _| theirs.objects.contains_key(object) && !is_independent(object));
    chart.writes.retain(|write| is_independent(&write.object));
    chart.foreign_objects.retain(|(object, _)| is_independent(object));
    chart.failure = None;
    // Even what both renderings share may be left out by the real value, so none is certain.
    trial.result = Tried::Not(match &dependent[..] {
        [] => unknown.into(),
        [one] => format!("{one} depends on a value that will not be known until the apply"),
        [first, more @ ..] => format!(
            "{first} and {} more depend on a value that will not be known until the apply",
            more.len()
        ),
    });
    trial
}
