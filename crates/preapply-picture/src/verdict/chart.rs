//! What the many writes of a chart mean for its release. The chart itself can lift a refusal: the
//! apply really makes its earlier objects, and runs its hooks.

use preapply_core::ObjectId;
use preapply_core::unstable::{ChartTrial, ChartWrite, Tried, Verb, is_built_in};

use super::assessment::{Assessment, unchecked};
use super::cause::Cause;
use super::judged::{Doubt, Refusal, Verdict};
use crate::snapshot::Unread;

impl<'a> Assessment<'a, '_> {
    pub(super) fn chart(&self, chart: &'a ChartTrial) -> Result<Verdict<'a>, Unread> {
        let mut verdicts = Vec::new();
        for sent in &chart.writes {
            verdicts.push(self.chart_write(chart, sent)?);
        }
        if let Some(failure) = &chart.failure {
            verdicts.push(self.chart_failure(chart, failure)?);
        }
        if let Tried::Not(reason) = &self.trial.result {
            verdicts.push(unchecked(reason));
        }
        let lightness = |verdict: &Verdict<'_>| match verdict {
            Verdict::Refused(Refusal { doubt: None, .. }) => 0,
            Verdict::Forbidden(_) => 1,
            Verdict::Refused(_) => 2,
            Verdict::Unchecked(_) => 3,
            Verdict::Passed => 4,
        };
        Ok(match verdicts.into_iter().min_by_key(lightness) {
            Some(Verdict::Passed) => self.accepted(),
            Some(verdict) => verdict,
            None => unchecked("Helm sent nothing"),
        })
    }

    fn chart_write(&self, chart: &ChartTrial, sent: &'a ChartWrite) -> Result<Verdict<'a>, Unread> {
        let is_record = sent.object.is_release();
        let mut reply = &sent.reply;
        let part = self.step.part(Verb::Updates, &sent.object);
        let case = Assessment { step: &part, ..*self };
        if let Some(mut verdict) = case.by_coming_definition(reply)? {
            if let Verdict::Refused(refusal) = &mut verdict {
                blame(chart, sent, refusal);
            }
            return Ok(verdict);
        }
        if reply.lacks_namespace() {
            let home =
                ObjectId::namespace(reply.operation.namespace.as_deref().unwrap_or_default());
            // Helm writes its record before any hook or object, and after `create_namespace`.
            let earlier = chart.writes.iter().take_while(|it| !std::ptr::eq(*it, sent));
            let is_made =
                earlier.clone().any(|it| it.object == home) || (chart.may_prepare && !is_record);
            if !is_made {
                let verdict = self.refused(Cause::MissingNamespace, reply)?;
                if matches!(verdict, Verdict::Refused(_)) {
                    return Ok(verdict);
                }
            }
            // Only validation is the same in every namespace.
            match &sent.stand_in {
                Some(other) if Cause::of(other) == Ok(Cause::Invalid) => reply = other,
                Some(other) if other.is_success() || other.code == 409 => {
                    return Ok(Verdict::Passed);
                }
                _ if is_record => return Ok(Verdict::Passed),
                _ => return Ok(unchecked("its namespace is not there yet")),
            }
        }
        let cause = match Cause::of(reply) {
            // Helm goes on where its namespace, or a CRD from `crds/`, is there already.
            Ok(Cause::NameTaken) => return Ok(Verdict::Passed),
            _ if reply.is_success() => return Ok(Verdict::Passed),
            Ok(cause) => cause,
            Err(reason) => return Ok(Verdict::Unchecked(reason)),
        };
        // Helm creates what it finds missing, and never applies as a field manager.
        if matches!(cause, Cause::MissingObject | Cause::FieldConflict) {
            return Ok(unchecked("the answer depends on the chart's own objects"));
        }
        let mut verdict = case.refused(cause, reply)?;
        if let Verdict::Refused(refusal) = &mut verdict
            && !is_record
        {
            blame(chart, sent, refusal);
        }
        Ok(verdict)
    }
}

/// Names the object of `sent` in its `refusal`, which a hook may lift.
fn blame<'a>(chart: &ChartTrial, sent: &'a ChartWrite, refusal: &mut Refusal<'a>) {
    // A name that the server faults may be a secret that a template has put there.
    let is_name_at_fault = refusal.reply.causes().any(|(field, _)| field == "metadata.name");
    refusal.part = (!is_name_at_fault).then_some(&sent.object);
    let is_always_invalid =
        refusal.cause == Cause::Invalid && is_built_in(&sent.object.api_version);
    if chart.may_prepare && !is_always_invalid {
        refusal.doubt.get_or_insert(Doubt::Hook);
    }
}
