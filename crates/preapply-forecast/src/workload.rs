//! An object that runs pods.

use k8s_openapi::api::apps::v1::{
    DaemonSetSpec, DaemonSetStatus, DeploymentSpec, DeploymentStatus, StatefulSetSpec,
};
use k8s_openapi::api::batch::v1::{CronJobSpec, JobSpec, JobStatus};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::Value;

use crate::pods::{condition, spec_of};
use crate::read::{count, each, read};

/// A Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob or Pod.
///
/// Spec and status are read apart, since the versions of k8s-openapi disagree on what is optional.
#[derive(Clone, Debug)]
pub struct Workload {
    /// Its own.
    pub metadata: ObjectMeta,
    /// What its controller goes by.
    pub kind: Kind,
    /// The metadata and spec of its pods.
    pub template: Pod,
    pub(crate) status: Status,
}

/// The spec of a workload, without its template.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each is the kind of that name")]
pub enum Kind {
    Deployment(Box<DeploymentSpec>),
    StatefulSet(Box<StatefulSetSpec>),
    DaemonSet(Box<DaemonSetSpec>),
    /// Or a ReplicationController, with its replicas.
    ReplicaSet(Option<i32>),
    Job(Box<JobSpec>),
    CronJob,
    Pod,
}

/// What the statuses of all kinds say, in one set of words.
#[derive(Clone, Debug, Default)]
pub(crate) struct Status {
    pub(crate) observed_generation: Option<i64>,
    /// The nodes that a DaemonSet is for.
    pub(crate) nodes: usize,
    pub(crate) present: usize,
    pub(crate) updated: usize,
    /// Or succeeded, for a Job.
    pub(crate) ready: usize,
    /// The reasons of its conditions, and the types of those of a Job that are true.
    pub(crate) conditions: Vec<String>,
}

impl Workload {
    /// `object`, if it is of one of those kinds.
    pub fn read(object: &Value) -> Option<Self> {
        let (spec, status) = (&object["spec"], &object["status"]);
        let take = std::mem::take::<PodTemplateSpec>;
        let (kind, template, status) = match object["kind"].as_str()? {
            "Deployment" => {
                let mut spec: Box<DeploymentSpec> = read(spec)?;
                let template = take(&mut spec.template);
                (Kind::Deployment(spec), template, Status::of_replicas(status))
            }
            "StatefulSet" => {
                let mut spec: Box<StatefulSetSpec> = read(spec)?;
                let template = take(&mut spec.template);
                (Kind::StatefulSet(spec), template, Status::of_replicas(status))
            }
            "DaemonSet" => {
                let mut spec: Box<DaemonSetSpec> = read(spec)?;
                let template = take(&mut spec.template);
                (Kind::DaemonSet(spec), template, Status::of_daemons(status))
            }
            "ReplicaSet" | "ReplicationController" => {
                let status = Status::of_replicas(status);
                let status = Status { updated: status.present, ..status };
                (Kind::ReplicaSet(read(&spec["replicas"])), read(&spec["template"])?, status)
            }
            "Job" => {
                let mut spec: Box<JobSpec> = read(spec)?;
                let template = take(&mut spec.template);
                (Kind::Job(spec), template, Status::of_job(status))
            }
            "CronJob" => {
                let job = read::<CronJobSpec>(spec)?.job_template.spec?;
                (Kind::CronJob, job.template, Status::default())
            }
            "Pod" => {
                let Pod { metadata, spec, .. } = read(object)?;
                let template = PodTemplateSpec { metadata: Some(metadata), spec };
                (Kind::Pod, template, Status::of_pod(&read(object)?))
            }
            _ => return None,
        };
        let metadata = template.metadata.unwrap_or_default();
        let template = Pod { metadata, spec: template.spec, status: None };
        let metadata = read(&object["metadata"]).unwrap_or_default();
        let has_containers = !spec_of(&template).containers.is_empty();
        has_containers.then_some(Self { metadata, kind, template, status })
    }

    /// How many pods it is to have, or to complete. `None` leaves the number as it is.
    pub fn replicas(&self) -> Option<usize> {
        let replicas = match &self.kind {
            Kind::Deployment(spec) => spec.replicas,
            Kind::StatefulSet(spec) => spec.replicas,
            Kind::ReplicaSet(replicas) => *replicas,
            Kind::DaemonSet(_) => return Some(self.status.nodes),
            Kind::Job(spec) => spec.completions.or(Some(1)),
            Kind::CronJob => Some(0),
            Kind::Pod => Some(1),
        };
        replicas.map(count)
    }

    /// How many of its pods are ready.
    pub fn ready_pods(&self) -> usize {
        self.status.ready
    }

    /// Whether it has just the pods that it is to have, and all are ready.
    pub fn is_settled(&self) -> bool {
        let Status { present, updated, ready, .. } = self.status;
        [present, updated, ready] == [self.replicas().unwrap_or(1); 3]
    }

    /// Whether pods of an earlier template are still there.
    pub fn has_older_pods(&self) -> bool {
        self.status.updated < self.status.present
    }

    /// Whether it is a Job that has failed for good.
    pub fn has_failed(&self) -> bool {
        self.has_condition("Failed")
    }

    /// Whether it is a Deployment that has passed its progress deadline.
    pub fn is_overdue(&self) -> bool {
        self.has_condition("ProgressDeadlineExceeded")
    }

    /// Whether it is paused or suspended.
    pub fn is_paused(&self) -> bool {
        match &self.kind {
            Kind::Deployment(spec) => spec.paused == Some(true),
            Kind::Job(spec) => spec.suspend == Some(true),
            _ => false,
        }
    }

    /// Whether its strategy is `OnDelete`.
    pub fn updates_on_delete(&self) -> bool {
        let strategy = match &self.kind {
            Kind::StatefulSet(spec) => spec.update_strategy.as_ref().map(|it| &it.type_),
            Kind::DaemonSet(spec) => spec.update_strategy.as_ref().map(|it| &it.type_),
            _ => None,
        };
        strategy.is_some_and(|it| it.as_deref() == Some("OnDelete"))
    }

    /// The claims that a StatefulSet makes for its pod at `position`, which starts at 0.
    pub fn claims(&self, position: usize) -> impl Iterator<Item = PersistentVolumeClaim> {
        self.claim_templates().map(move |template| {
            let mut claim = template.clone();
            let [prefix, set] = [&claim.metadata, &self.metadata].map(|it| it.name.as_deref());
            let (prefix, set) = (prefix.unwrap_or_default(), set.unwrap_or_default());
            claim.metadata.name =
                Some(format!("{prefix}-{set}-{}", self.first_ordinal() + position));
            claim
        })
    }

    pub(crate) fn claim_templates(&self) -> std::slice::Iter<'_, PersistentVolumeClaim> {
        match &self.kind {
            Kind::StatefulSet(spec) => each(&spec.volume_claim_templates),
            _ => [].iter(),
        }
    }

    pub(crate) fn first_ordinal(&self) -> usize {
        match &self.kind {
            Kind::StatefulSet(spec) => count(spec.ordinals.as_ref().and_then(|it| it.start)),
            _ => 0,
        }
    }

    /// How many of its `wanted` pods it leaves with an earlier template on purpose.
    pub(crate) fn kept_back(&self, wanted: usize) -> usize {
        match &self.kind {
            _ if self.updates_on_delete() => wanted,
            Kind::StatefulSet(spec) => count(
                spec.update_strategy.as_ref().and_then(|it| it.rolling_update.as_ref()?.partition),
            ),
            Kind::ReplicaSet(_) | Kind::Pod => wanted,
            _ => 0,
        }
    }

    pub(crate) fn has_condition(&self, name: &str) -> bool {
        self.status.conditions.iter().any(|it| it == name)
    }
}

impl Status {
    /// The other kinds that have replicas give these fields the names that a Deployment does.
    fn of_replicas(status: &Value) -> Self {
        let status: DeploymentStatus = read(status).unwrap_or_default();
        Self {
            observed_generation: status.observed_generation,
            nodes: 0,
            present: count(status.replicas),
            updated: count(status.updated_replicas),
            ready: count(status.ready_replicas),
            conditions: each(&status.conditions).filter_map(|it| it.reason.clone()).collect(),
        }
    }

    fn of_daemons(status: &Value) -> Self {
        let status: DaemonSetStatus = read(status).unwrap_or_default();
        Self {
            observed_generation: status.observed_generation,
            nodes: count(status.desired_number_scheduled),
            present: count(status.current_number_scheduled),
            updated: count(status.updated_number_scheduled),
            ready: count(status.number_ready),
            conditions: Vec::new(),
        }
    }

    fn of_job(status: &Value) -> Self {
        let status: JobStatus = read(status).unwrap_or_default();
        let (ready, holding) = (count(status.succeeded), each(&status.conditions));
        let conditions = holding.filter(|it| it.status == "True").map(|it| it.type_.clone());
        let present = ready + count(status.active);
        Self {
            present,
            updated: present,
            ready,
            conditions: conditions.collect(),
            ..Self::default()
        }
    }

    fn of_pod(pod: &Pod) -> Self {
        let is_ready = condition(pod, "Ready").is_some_and(|it| it.status == "True");
        Self { present: 1, updated: 1, ready: is_ready.into(), ..Self::default() }
    }
}
