//! `preapply apply`: what watching costs, and how soon it tells a cause.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use preapply_tests::{Cluster, KUBERNETES, PROVIDER, Package, Project, Running};
use serde_json::json;

use super::measure::{self, Sample};
use super::report::Comparison;
use super::rollouts::configure;
use super::site::Site;

const GO: [&str; 3] = ["apply", "--auto-approve", "-v"];
const CREATORS: usize = 8;
const LOOK_EVERY: Duration = Duration::from_millis(5);

/// Each run gives every workload a new image, whose pods the nodes really roll out.
pub(super) fn healthy(site: &Site) -> Result<Comparison> {
    let (workloads, cluster) = (site.size.div_ceil(10), &Cluster::start_with_nodes(KUBERNETES)?);
    let size = json!({"cpu": "1k", "memory": "1Ti", "pods": "10k"});
    for node in ["node-a", "node-b"] {
        let status = json!({"status": {"capacity": size, "allocatable": size}});
        cluster.patch(&format!("/api/v1/nodes/{node}/status"), status);
    }
    let (project, version) = (project(cluster, workloads, "web:0")?, AtomicUsize::new(1));
    project.apply(&[]).exits(0);
    let change = || {
        cluster.wait_for("/apis/apps/v1/namespaces/default/deployments", |all| {
            let mut statuses =
                preapply_tests::items(&all["items"]).map(|it| (&it["spec"], &it["status"]));
            let counts = ["replicas", "updatedReplicas", "readyReplicas"];
            statuses.all(|(spec, status)| counts.iter().all(|it| status[it] == spec["replicas"]))
        });
        configure(
            &project,
            workloads,
            &format!("web:{}", version.fetch_add(1, Ordering::Relaxed)),
            false,
        );
    };
    let run =
        |program, args: &[&str]| measure::process(project.command(program).args(args), 0, || None);
    let ours = |_| {
        change();
        run(site.binary, &GO)
    };
    let peer = |_| {
        change();
        let repair = run(site.binary, &["repair", "--out", "tfplan"])?;
        Ok(repair.then_apply(run(&project.engine, &["apply", "tfplan"])?))
    };
    let work = format!("`apply` of {workloads} changed, healthy workloads");
    let samples = site.compare(site.runs, ours, peer)?;
    Ok(Comparison::new(work, "`repair --out` and `terraform apply`", samples)
        .slower_by_at_most(1.03))
}

pub(super) fn cause(site: &Site) -> Result<Comparison> {
    let cluster = &Cluster::start_with_nodes(KUBERNETES)?;
    let (project, pods) = (project(cluster, 1, "web:0")?, cluster.mirror("/api/v1/pods"));
    let mut samples = Vec::new();
    for round in 0..site.runs {
        let image = format!("absent:{round}");
        configure(&project, 1, &image, false);
        hold(&project, round, "until [ -e ../told ]; do sleep 0.1; done; rm ../told");
        let mut apply = Running::start(project.command(site.binary).args(GO));
        let is_stuck = |pod: &serde_json::Value| {
            let status = &pod["status"]["containerStatuses"][0];
            status["image"] == *image && status["state"]["waiting"].is_object()
        };
        let shown = moment(&mut apply, |_| !pods.matching(is_stuck).is_empty())?;
        let told = moment(&mut apply, |it| it.printed().contains(&format!("for image {image}")))?;
        project.write("../told", "");
        apply.finish().exits(0);
        samples.push(Sample { wall: told - shown, ..Sample::default() });
    }
    let work = "From a pod's `ImagePullBackOff` to `apply` printing it".into();
    Ok(Comparison::new(work, "", (Sample::median(&samples), None)).takes_at_most(2.0))
}

/// None of the other pods is ready and each has an owner, so the watcher keeps a part of every one.
pub(super) fn among_many_pods(site: &Site) -> Result<Comparison> {
    let (workloads, pods) = (site.size.div_ceil(10), site.size * 20);
    let cluster = &Cluster::start(KUBERNETES)?;
    let create = |number: usize| {
        let owner = format!("other-{}", number / 10);
        let owners = [
            json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": owner, "controller": true}),
        ];
        let env = Vec::from_iter(
            (0..20).map(|it| json!({"name": format!("SETTING_{it}"), "value": "x".repeat(40)})),
        );
        let spec = json!({"containers": [{"name": "other", "image": "other:1", "env": env}]});
        let metadata = json!({"name": format!("pod-{number}"), "ownerReferences": owners});
        cluster
            .create("/api/v1/namespaces/default/pods", json!({"metadata": metadata, "spec": spec}));
    };
    thread::scope(|scope| {
        for first in 0..CREATORS {
            scope.spawn(move || (first..pods).step_by(CREATORS).for_each(create));
        }
    });
    let project = project(cluster, workloads, "web:0")?;
    // Long enough for every pod to be listed.
    hold(&project, 0, "sleep 60");
    let sample = measure::process(project.command(site.binary).args(GO), 0, || None)?;
    let work =
        format!("`apply` of {workloads} workloads among {pods} pods, held open for a minute");
    Ok(Comparison::new(work, "", (sample, None)).needs_at_most(100))
}

fn project<'a>(cluster: &'a Cluster, workloads: usize, image: &str) -> Result<Project<'a>> {
    let project = Project::new(cluster, Package::TERRAFORM, PROVIDER)?.untuned();
    configure(&project, workloads, image, false);
    project.init();
    Ok(project)
}

/// Keeps the apply open with `command`, after the workloads are written.
fn hold(project: &Project, round: usize, command: &str) {
    let step = json!({
        "triggers_replace": round,
        "depends_on": ["kubernetes_deployment_v1.web"],
        "provisioner": {"local-exec": {"command": command}},
    });
    project
        .write("hold.tf.json", json!({"resource": {"terraform_data": {"hold": step}}}).to_string());
}

/// When `has_come` first holds.
fn moment(apply: &mut Running, has_come: impl Fn(&Running) -> bool) -> Result<Instant> {
    while !has_come(apply) {
        ensure!(apply.is_running(), "the apply ended early:\n{}", apply.printed());
        thread::sleep(LOOK_EVERY);
    }
    Ok(Instant::now())
}
