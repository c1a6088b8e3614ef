//! How far a live object has got, and what holds it up.

use k8s_openapi::api::core::v1::{Event, Pod};
use preapply_core::unstable::{items, text};
use serde_json::Value;

use super::pod::trouble_of;
use super::trouble::{Reason, Severity, Trouble};
use crate::pods::{has_ended, spec_of};
use crate::read::{each, entries, given, read};
use crate::workload::{Kind, Workload};

/// How far an object has got. A claim or a load balancer counts as one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    /// Its pods of the newest revision that are ready, or have completed.
    pub ready: usize,
    /// How many there are to be.
    pub wanted: usize,
    /// Whether nothing is left to wait for.
    pub is_ready: bool,
    /// The gravest reason why not.
    pub trouble: Option<Trouble>,
}

/// What belongs to an object. Pods that are ready may be left out.
#[derive(Default)]
pub struct Dependents {
    /// Those that it owns.
    pub replica_sets: Vec<Value>,
    /// Those that it or they own.
    pub pods: Vec<Pod>,
    /// The claims that those name.
    pub claims: Vec<Value>,
    /// The warnings about it and all of them, oldest first.
    pub events: Vec<Event>,
}

/// The health of a live workload, claim, load balancer or Ingress. Other objects have none.
pub fn health_of(object: &Value, dependents: &Dependents) -> Option<Health> {
    let is_addressed = object["status"]["loadBalancer"]["ingress"][0].is_object();
    let trouble = match text(&object["kind"])? {
        "PersistentVolumeClaim" => unbound(object, &dependents.events),
        "Service" if object["spec"]["type"] != "LoadBalancer" => return None,
        "Service" | "Ingress" if is_addressed => None,
        "Service" | "Ingress" => {
            let state = "has no address from its load balancer";
            Some(waiting(object, &dependents.events, Reason::LoadBalancer, state))
        }
        _ => return of_workload(object, dependents),
    };
    Some(Health {
        ready: trouble.is_none().into(),
        wanted: 1,
        is_ready: trouble.is_none(),
        trouble,
    })
}

fn of_workload(object: &Value, dependents: &Dependents) -> Option<Health> {
    let workload = Workload::read(object).filter(|it| !matches!(it.kind, Kind::CronJob))?;
    let (status, events) = (&workload.status, &dependents.events);
    let wanted = workload.replicas().unwrap_or(1);
    if let Kind::Pod = workload.kind {
        let trouble = trouble_of(&read(object)?, events);
        let is_ready = status.ready == 1 || object["status"]["phase"] == "Succeeded";
        return Some(Health { ready: is_ready.into(), wanted, is_ready, trouble });
    }
    let is_job = matches!(workload.kind, Kind::Job(_));
    if !is_job && status.observed_generation < workload.metadata.generation {
        return Some(Health { ready: 0, wanted, is_ready: false, trouble: None });
    }

    let newest = dependents.replica_sets.iter().find(|it| revision(it) == revision(object));
    let kept_back = if is_job { 0 } else { workload.kept_back(wanted).min(wanted) };
    let ready = match newest {
        Some(set) => read(&set["status"]["readyReplicas"]).unwrap_or_default(),
        None => {
            status.ready.saturating_sub(status.present.saturating_sub(status.updated + kept_back))
        }
    };
    let is_ready = ready >= wanted || workload.is_paused() || workload.has_condition("Complete");
    let trouble =
        (!is_ready).then(|| why_not_ready(object, &workload, newest, dependents)).flatten();
    Some(Health { ready: ready.min(wanted), wanted, is_ready, trouble })
}

fn why_not_ready(
    object: &Value,
    workload: &Workload,
    newest: Option<&Value>,
    dependents: &Dependents,
) -> Option<Trouble> {
    let (new, old): (Vec<&Pod>, Vec<&Pod>) =
        dependents.pods.iter().partition(|pod| is_newest(pod, object, newest));
    let gravest = |pods: &[&Pod]| {
        let all = pods.iter().filter_map(|pod| of_pod(pod, dependents));
        // Of equals, the same one each time.
        all.max_by_key(|it| (it.severity, it.reason != Reason::Slow, it.pod.clone()))
    };
    let mut trouble = gravest(&new);
    if let (Kind::Job(_), Some(it)) = (&workload.kind, &mut trouble) {
        let failed_pods = new.iter().filter(|pod| has_ended(pod)).count();
        match workload.has_failed() || workload.has_condition("FailureTarget") {
            true => it.severity = Severity::Failing,
            // Its controller tries again.
            false if failed_pods == 1 && it.reason == Reason::Crash => {
                it.severity = Severity::Usual
            }
            false => {}
        }
    }
    let candidates = [
        // A StatefulSet replaces no pod while an older one is down.
        gravest(&old)
            .filter(|_| new.is_empty())
            .map(|it| Trouble { severity: Severity::Usual, ..it }),
        failed_job(object),
        refusal(newest.unwrap_or(object), workload, &dependents.events)
            .filter(|_| newest.is_some() || new.iter().all(|pod| has_ended(pod))),
        trouble,
    ];
    candidates.into_iter().flatten().max_by_key(|it| it.severity)
}

/// A pod that waits for its claim has that claim's trouble, if the claim tells more.
fn of_pod(pod: &Pod, dependents: &Dependents) -> Option<Trouble> {
    let trouble = trouble_of(pod, &dependents.events)?;
    let volumes = each(&spec_of(pod).volumes);
    let mut claims =
        volumes.filter_map(|it| it.persistent_volume_claim.as_ref()).filter_map(|it| {
            let claim =
                dependents.claims.iter().find(|claim| claim["metadata"]["name"] == *it.claim_name);
            unbound(claim?, &dependents.events)
        });
    let is_about_claims =
        trouble.message.as_ref().is_some_and(|it| it.contains("PersistentVolumeClaim"));
    let state = "waits for a claim that is not bound".into();
    Some(match claims.find(|it| it.message.is_some()) {
        Some(claim) => Trouble { pod: trouble.pod, state, ..claim },
        None if is_about_claims => Trouble { reason: Reason::Volume, ..trouble },
        None => trouble,
    })
}

fn is_newest(pod: &Pod, object: &Value, newest: Option<&Value>) -> bool {
    let has_label = |key: &str, wanted: &Value| {
        entries(&pod.metadata.labels)
            .all(|(name, it)| name != key || wanted.is_null() || wanted == it)
    };
    match text(&object["kind"]) {
        Some("Deployment") => each(&pod.metadata.owner_references)
            .any(|owner| newest.is_some_and(|set| set["metadata"]["uid"] == *owner.uid)),
        Some("StatefulSet") => {
            has_label("controller-revision-hash", &object["status"]["updateRevision"])
        }
        Some("DaemonSet") => has_label(
            "pod-template-generation",
            &object["metadata"]["annotations"]["deprecated.daemonset.template.generation"],
        ),
        _ => true,
    }
}

fn revision(object: &Value) -> &Value {
    &object["metadata"]["annotations"]["deployment.kubernetes.io/revision"]
}

fn holding<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).find(|it| it["type"] == name && it["status"] == "True")
}

fn failed_job(job: &Value) -> Option<Trouble> {
    let condition = holding(job, "Failed").or_else(|| holding(job, "FailureTarget"))?;
    let trouble = Trouble::new(Reason::FailedJob, Severity::Failing, "has failed");
    Some(trouble.saying(text(&condition["message"])))
}

/// A ReplicaSet has a condition for it. The other controllers only leave events.
fn refusal(maker: &Value, workload: &Workload, events: &[Event]) -> Option<Trouble> {
    let message = match workload.kind {
        Kind::Deployment(_) | Kind::ReplicaSet(_) => {
            text(&holding(maker, "ReplicaFailure")?["message"])
        }
        _ => given(
            &about(maker, events).rfind(|it| given(&it.reason) == Some("FailedCreate"))?.message,
        ),
    };
    // What comes first names one pod after another.
    let message = message.map(|it| it.split_once(" is forbidden: ").map_or(it, |(_, why)| why));
    Some(Trouble::new(Reason::Refused, Severity::Failing, "has its pods refused").saying(message))
}

fn unbound(claim: &Value, events: &[Event]) -> Option<Trouble> {
    (claim["status"]["phase"] != "Bound")
        .then(|| waiting(claim, events, Reason::Volume, "is not bound"))
}

/// That takes a while even where all is well, so only a warning about `object` makes it worth telling.
fn waiting(object: &Value, events: &[Event], reason: Reason, state: &str) -> Trouble {
    let message = about(object, events).next_back().and_then(|it| given(&it.message));
    let severity = if message.is_some() { Severity::Waiting } else { Severity::Usual };
    Trouble::new(reason, severity, state).saying(message)
}

fn about<'a>(object: &'a Value, events: &'a [Event]) -> impl DoubleEndedIterator<Item = &'a Event> {
    events.iter().filter(|it| given(&it.involved_object.uid) == text(&object["metadata"]["uid"]))
}
