//! What the many writes of a chart mean for its release. The chart itself can lift a refusal: the
//! apply really makes its earlier objects, and runs its hooks.

use super::{Case, Doubt, Refusal, Verdict, unchecked, waits_on};
use crate::facts::cause::{self, Cause};
use crate::facts::lifts::Lift;
use crate::model::{ChartTrial, ChartWrite, ObjectId, Reply, Tried, Unread};
use crate::providers::is_built_in;

const CRD: &str = "CustomResourceDefinition";
/// How Helm says that a chart and its values make no valid manifest.
const UNRENDERED: [&str; 9] = [
    "parse error",
    "execution error",
    "template: ",
    "error converting YAML",
    "don't meet the specifications",
    "chart requires kubeVersion",
    "error validating data",
    "unable to build kubernetes objects",
    "failed parsing key",
];
/// The errors of a `lookup`, which may be this identity's or this moment's alone.
const UNANSWERED: [&str; 3] = ["error calling lookup", "is forbidden", "unable to retrieve"];

impl<'a> Case<'a, '_> {
    pub(super) fn chart(&self, chart: &'a ChartTrial) -> Result<Verdict<'a>, Unread> {
        let mut verdicts = Vec::new();
        for sent in &chart.writes {
            verdicts.push(self.chart_write(chart, sent)?);
        }
        verdicts.extend(chart.failure.as_ref().map(|failure| self.chart_failure(chart, failure)));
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
                Some(other) if cause::of(other) == Ok(Cause::Invalid) => reply = other,
                Some(other) if other.is_success() || other.code == 409 => {
                    return Ok(Verdict::Passed);
                }
                _ if is_record => return Ok(Verdict::Passed),
                _ => return Ok(unchecked("its namespace is not there yet")),
            }
        }
        let cause = match cause::of(reply) {
            // Helm goes on where its namespace, or a CRD from `crds/`, is there already.
            Ok(Cause::NameTaken) => return Ok(Verdict::Passed),
            _ if reply.is_success() => return Ok(Verdict::Passed),
            Ok(cause) => cause,
            Err(reason) => return Ok(Verdict::Unchecked(reason)),
        };
        if lifts_itself(chart, sent, cause) {
            return Ok(unchecked("the answer depends on the chart's own objects"));
        }
        let part = self.write.part(&sent.object);
        let case = Case { write: &part, ..*self };
        let mut verdict = case.refused(cause, reply)?;
        let is_always_invalid = cause == Cause::Invalid && is_built_in(&sent.object);
        if let Verdict::Refused(refusal) = &mut verdict
            && chart.may_prepare
            && !(is_always_invalid || is_record)
        {
            refusal.doubt.get_or_insert(Doubt::Hook);
        }
        Ok(verdict)
    }

    fn chart_failure(&self, chart: &ChartTrial, failure: &'a Reply) -> Verdict<'a> {
        let says = |phrases: &[&str]| phrases.iter().any(|it| failure.message().contains(it));
        if says(&["is forbidden"]) {
            return unchecked("this identity may not read all that Helm needs");
        } else if says(&["another operation"]) {
            return unchecked("another operation on it is pending");
        } else if says(&["cannot re-use a name"]) {
            return unchecked("a release of its name is there now");
        } else if says(&["invalid ownership metadata"]) {
            return unchecked("objects that are not its own are in its way");
        } else if !says(&UNRENDERED) || says(&UNANSWERED) {
            return unchecked("Helm could not fetch the chart, or gave up before it sent anything");
        }
        // Templates see the cluster through `lookup` and `.Capabilities`; the parser does not.
        let is_in_the_text = says(&["parse error at", "parse error in", "meet the specifications"]);
        let installs_crds =
            chart.writes.iter().any(|it| it.object.kind == CRD && it.reply.code != 409);
        if installs_crds && !is_in_the_text {
            return unchecked("it needs its own CRDs, which are not installed yet");
        }
        let missing_kind = failure.missing_kind();
        let lift = match &missing_kind {
            Some(kind) if is_built_in(kind) => None,
            Some(_) => self.lifts.installer(self.write),
            // A CRD that the apply updates may know the field.
            None if says(&["error validating data"]) => self.lifts.installer(self.write),
            None => self.lifts.renderer_input(self.write, is_in_the_text),
        };
        let cause = if missing_kind.is_some() { Cause::MissingApi } else { Cause::Unrendered };
        let doubt = match lift {
            Some(Lift::Likely(step)) => return waits_on(&step),
            Some(Lift::Possible(step)) => Some(Doubt::Step(step)),
            None => self.open_doubts().map(Doubt::Values),
        };
        Verdict::Refused(Refusal { cause, reply: failure, doubt })
    }
}

/// Whether the chart's other writes could make the server answer `sent` otherwise.
fn lifts_itself(chart: &ChartTrial, sent: &ChartWrite, cause: Cause) -> bool {
    let others = || chart.writes.iter().filter(|it| it.object != sent.object);
    let has =
        |kinds: &[&str]| others().any(|it| kinds.iter().any(|end| it.object.kind.ends_with(end)));
    let alters_a_peer = || {
        others().any(|it| it.object.kind == sent.object.kind && it.reply.operation.verb != "create")
    };
    let admission =
        ["WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding", "Namespace"];
    match cause {
        Cause::Invalid | Cause::Immutable | Cause::MissingApi => {
            (!is_built_in(&sent.object) && has(&[CRD]))
                || (sent.object.kind == "Pod" && has(&["LimitRange"]))
        }
        Cause::Allocated => alters_a_peer(),
        Cause::Quota => has(&["ResourceQuota", "LimitRange"]) || alters_a_peer(),
        Cause::LimitRange => has(&["LimitRange"]),
        Cause::Resize => has(&["StorageClass"]),
        Cause::PodSecurity | Cause::Policy | Cause::Other => has(&admission),
        // A webhook may look at any object, and may be the very thing that this chart runs.
        Cause::Webhook => {
            has(&admission) || others().any(|it| !is_built_in(&it.object)) || alters_a_peer()
        }
        Cause::DeadWebhook => has(&admission) || has(&["Service", "Deployment"]),
        Cause::MissingReference => has(&["ServiceAccount", "Class", "Role"]),
        Cause::MissingObject | Cause::NameTaken | Cause::FieldConflict => true,
        Cause::MissingNamespace | Cause::Permission | Cause::Escalation | Cause::Unrendered => {
            false
        }
    }
}
