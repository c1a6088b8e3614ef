//! Waits until nothing more will happen in the cluster.
//!
//! Time alone cannot tell that on a busy machine. So a canary must also be rolled out several times
//! while nothing else moves, and controllers that are backing off are made to try again.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use preapply_tests::{Api, Mirror, items, text};
use serde_json::{Value, json};
use uuid::Uuid;

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";
const PAUSE: Duration = Duration::from_secs(1);
/// For each of these in the quiet time, the canary must roll out once.
const TIME_PER_CANARY: Duration = Duration::from_secs(3);
const GIVE_UP_AFTER: Duration = Duration::from_secs(900);
/// How long the controllers alone must have been quiet.
pub(super) const AT_REST: Duration = Duration::from_secs(3);
/// The annotation whose change makes a controller look at an object again.
pub(super) const NUDGE: &str = "lab.test/nudge";

pub(super) struct Observer<'a> {
    api: &'a Api,
    mirrors: [Mirror; 3],
}

/// What else is going on.
pub(super) struct Activity {
    /// A number that grows with each thing that it does.
    pub(super) events: usize,
    /// How long it must have been quiet.
    pub(super) patience: Duration,
}

impl<'a> Observer<'a> {
    pub(super) fn new(api: &'a Api) -> Self {
        let labels = json!({"app": "canary"});
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "canary", "image": "canary"}]}});
        let spec = json!({"selector": {"matchLabels": labels}, "template": template, "revisionHistoryLimit": 0});
        api.create(DEPLOYMENTS, json!({"metadata": {"name": "canary"}, "spec": spec}));
        // Helm's records are Secrets.
        let mirrors = ["pods", "persistentvolumeclaims", "secrets"].map(|plural| {
            api.mirror(&format!("/api/v1/{plural}?fieldSelector=metadata.namespace!%3Ddefault"))
        });
        Self { api, mirrors }
    }

    /// Waits for the controllers, and leaves no mark on any object.
    pub(super) fn settle(&self) -> Result<()> {
        self.wait(|| Ok(()), || Activity { events: 0, patience: AT_REST })
    }

    /// Waits for the controllers and for `other`, until no retry could help.
    pub(super) fn settle_for_good(&self, other: impl FnMut() -> Activity) -> Result<()> {
        self.wait(|| self.nudge(), other)
    }

    fn wait(
        &self,
        prompt: impl Fn() -> Result<()>,
        mut other: impl FnMut() -> Activity,
    ) -> Result<()> {
        let began = Instant::now();
        let (mut seen, mut since, mut canaries) = (None, began, 0);
        loop {
            ensure!(began.elapsed() < GIVE_UP_AFTER, "the cluster never came to rest");
            thread::sleep(PAUSE);
            let Activity { events, patience } = other();
            let now = Some((events, self.mirrors.iter().map(Mirror::changes).sum::<u64>()));
            if now != seen {
                (seen, since, canaries) = (now, Instant::now(), 0);
            } else if TIME_PER_CANARY * canaries <= patience {
                prompt()?;
                self.roll_out_canary();
                canaries += 1;
            } else if since.elapsed() >= patience {
                return Ok(());
            }
        }
    }

    fn roll_out_canary(&self) {
        let path = format!("{DEPLOYMENTS}/canary");
        let patched = self.api.patch(&path, json!({"spec": {"template": nudged()}}));
        self.api.wait_for(&path, |live| {
            live["status"]["observedGeneration"] == patched["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "readyReplicas"]
                    .iter()
                    .all(|it| live["status"][it] == 1)
        });
    }

    /// Touches each workload that lacks pods. Its controller's back-off may have grown to minutes.
    fn nudge(&self) -> Result<()> {
        for (root, plural) in [
            ("/apis/apps/v1", "daemonsets"),
            ("/apis/apps/v1", "replicasets"),
            ("/apis/apps/v1", "statefulsets"),
            ("/apis/batch/v1", "jobs"),
        ] {
            let all = self.api.request("GET", &format!("{root}/{plural}"), None)?;
            for workload in items(&all["items"]).filter(|it| lacks_pods(plural, it)) {
                let [namespace, name] =
                    ["namespace", "name"].map(|it| text(&workload["metadata"][it]));
                let path = format!("{root}/namespaces/{namespace}/{plural}/{name}");
                // It may have gone meanwhile.
                let _ = self.api.request("PATCH", &path, Some(nudged()));
            }
        }
        Ok(())
    }
}

fn nudged() -> Value {
    json!({"metadata": {"annotations": {NUDGE: Uuid::new_v4().to_string()}}})
}

fn lacks_pods(plural: &str, workload: &Value) -> bool {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    let count = |field: &str| status[field].as_u64().unwrap_or_default();
    match plural {
        "jobs" => status["conditions"].is_null() && count("active") == 0,
        "daemonsets" if spec["updateStrategy"]["type"] == "OnDelete" => {
            count("currentNumberScheduled") < count("desiredNumberScheduled")
        }
        "daemonsets" => count("updatedNumberScheduled") < count("desiredNumberScheduled"),
        _ => count("replicas") < spec["replicas"].as_u64().unwrap_or_default(),
    }
}
