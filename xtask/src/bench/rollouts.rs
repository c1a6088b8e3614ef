//! What the forecast of rollouts adds to `check` on a large cluster.

use std::thread;

use anyhow::Result;
use preapply_tests::{Cluster, KUBERNETES, PROVIDER, Package, Project};
use serde_json::{Value, json};

use super::measure::{self, Sample};
use super::report::Comparison;
use super::site::Site;

const CREATORS: usize = 8;
const REPLICAS: usize = 3;
const HOME: &str = "/api/v1/namespaces/default";
/// Without these, `check` makes the dry run alone.
const FORECAST: [&str; 5] =
    ["would-hang", "refused", "missing-dependency", "left-behind", "unhealthy"];

/// The nodes and pods would slow the other benchmarks, so they get a cluster of their own.
pub(super) fn changed_workloads(site: &Site, is_healthy: bool) -> Result<Comparison> {
    let (workloads, nodes, pods) = (site.size.div_ceil(10), site.size * 2, site.size * 20);
    let cluster = &Cluster::start(KUBERNETES)?;
    thread::scope(|scope| {
        for first in 0..CREATORS {
            scope.spawn(move || {
                (first..nodes)
                    .step_by(CREATORS)
                    .for_each(|it| drop(cluster.create("/api/v1/nodes", node(it))));
                for number in (first..pods).step_by(CREATORS) {
                    let is_own = number < REPLICAS * workloads;
                    let app =
                        if is_own { format!("web-{}", number % workloads) } else { "other".into() };
                    cluster.create(&format!("{HOME}/pods"), pod(number, &app));
                    if is_own && !is_healthy {
                        cluster.patch(&format!("{HOME}/pods/pod-{number}/status"), crashing());
                    }
                }
            });
        }
    });
    let (hard, used) = (json!({"requests.cpu": "100k"}), json!({"requests.cpu": "1k"}));
    cluster.create(
        &format!("{HOME}/resourcequotas"),
        json!({"metadata": {"name": "q"}, "spec": {"hard": hard}}),
    );
    cluster.patch(
        &format!("{HOME}/resourcequotas/q/status"),
        json!({"status": {"hard": hard, "used": used}}),
    );

    let project = Project::new(cluster, Package::TERRAFORM, PROVIDER)?.untuned();
    configure(&project, workloads, "web:1", false);
    project.init();
    project.apply(&[]).exits(0);
    // No controller runs here to say how they are.
    let ready = if is_healthy { REPLICAS } else { 0 };
    let status = json!({"observedGeneration": 1, "replicas": REPLICAS, "updatedReplicas": REPLICAS, "readyReplicas": ready, "availableReplicas": ready});
    for number in 0..workloads {
        let path = format!("/apis/apps/v1/namespaces/default/deployments/web-{number}/status");
        cluster.patch(&path, json!({"status": status}));
    }
    configure(&project, workloads, "web:2", true);
    let check = |skipped: &[&str]| {
        let mut command = project.command(site.binary);
        command
            .args(["check", "-v", "--strict"])
            .args(skipped.iter().flat_map(|rule| ["--skip", rule]));
        // Two plans differ by more than this takes, so Terraform's time is left out.
        measure::process(&mut command, 0, || None).map(|it| Sample {
            wall: it.rest(),
            steps: Default::default(),
            ..it
        })
    };
    let samples = site.compare(site.runs, |_| check(&[]), |_| check(&FORECAST))?;
    let health = if is_healthy { "healthy" } else { "crashing" };
    let work = format!(
        "`check` of {workloads} changed, {health} workloads among {nodes} nodes and {pods} pods, outside Terraform"
    );
    Ok(Comparison::new(work, "The dry run alone", samples).adds_at_most(1.0, 100))
}

pub(super) fn configure(project: &Project, count: usize, image: &str, waits: bool) {
    let labels = json!({"app": "web-${count.index}"});
    let container =
        json!({"name": "web", "image": image, "resources": {"requests": {"cpu": "100m"}}});
    let template = json!({"metadata": {"labels": labels}, "spec": {"container": container}});
    let block = json!({
        "count": count, "wait_for_rollout": waits, "metadata": {"name": "web-${count.index}"},
        "spec": {"replicas": REPLICAS, "selector": {"match_labels": labels}, "template": template},
    });
    project.write(
        "main.tf.json",
        json!({"resource": {"kubernetes_deployment_v1": {"web": block}}}).to_string(),
    );
}

/// As large as a real one, which lists its images.
fn node(number: usize) -> Value {
    let labels: Value = (0..20)
        .map(|it| (format!("lab.test/label-{it}"), json!(format!("value-{number}"))))
        .collect();
    let images: Value = (0..50).map(|it| json!({"names": [format!("images.test/app-{it}@sha256:{it:064}")], "sizeBytes": it})).collect();
    let size = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
    json!({"metadata": {"name": format!("node-{number}"), "labels": labels}, "status": {"capacity": size, "allocatable": size, "images": images}})
}

fn crashing() -> Value {
    let state = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    let container = json!({"name": "web", "image": "web:1", "imageID": "", "ready": false, "restartCount": 9, "state": state});
    json!({"status": {"phase": "Running", "containerStatuses": [container]}})
}

fn pod(number: usize, app: &str) -> Value {
    let metadata = json!({"name": format!("pod-{number}"), "labels": {"app": app}});
    json!({"metadata": metadata, "spec": {"containers": [{"name": "web", "image": "web:1"}]}})
}
