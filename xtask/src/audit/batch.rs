//! Takes many situations through one cluster: their past, `check`, and one real apply.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_tests::{Cluster, KUBERNETES, PROVIDER, Package, Project, Running, items, text};
use serde_json::{Value, json};

use super::configuration::{self, substituted};
use super::judge::{Evidence, Judgement};
use super::settle::{AT_REST, Activity, Observer};
use super::situation::{NAMESPACE, SECRET, Situation};
use super::snapshot::{Snapshot, write_by_hand};

const APPLY: [&str; 4] = ["apply", "-json", "-auto-approve", "-parallelism=500"];
/// Beside the JSON on standard output.
const REPORTS: [&str; 4] = ["text", "markdown", "sarif", "gitlab"];

/// One judgement for each of `situations`.
pub(super) fn run(
    preapply: &Path,
    situations: &[&Situation],
    patience: Duration,
) -> Result<Vec<Judgement>> {
    let began = Instant::now();
    let say = |what: &str| eprintln!("audit: {:>3} s, {what}", began.elapsed().as_secs());
    say(&format!("starting a cluster for {} situations", situations.len()));
    let cluster = &Cluster::start_with_nodes(KUBERNETES)?;
    let project = Project::new(cluster, Package::TERRAFORM, PROVIDER)?;
    let observer = Observer::new(cluster);
    say("setting them up");
    set_up(&project, &observer, situations)?;
    let before = Snapshot::take(cluster)?;

    say("checking");
    let flags = configuration::write(&project, situations, |it| &it.planned);
    let (report, printed) = check(&project, preapply, &flags)?;
    repair(&project, preapply, &report, &flags)?;
    say("applying");
    let events = apply(&project, &observer, situations, &flags, patience)?;
    // This ends the providers that are still waiting.
    drop(project);
    let after = Snapshot::take(cluster)?;
    let evicted = evict(cluster, &observer, situations)?;
    say("done");

    let judge = |situation: &&Situation| {
        let [before, after, evicted] = [&before, &after, evicted.as_ref().unwrap_or(&after)]
            .map(|it| it.within(&situation.namespace));
        let (report, printed, events) = (&report, &*printed, &*events);
        Judgement::new(situation, &Evidence { report, printed, events, before, after, evicted })
    };
    Ok(situations.iter().map(judge).collect())
}

pub(super) fn set_up(
    project: &Project,
    observer: &Observer,
    situations: &[&Situation],
) -> Result<()> {
    // A situation that is about nodes brings its own.
    let size = json!({"cpu": "1k", "memory": "1Ti", "pods": "1k", "lab.test/widget": "1k"});
    for node in ["node-a", "node-b"] {
        let status = json!({"status": {"capacity": size, "allocatable": size}});
        project.cluster.patch(&format!("/api/v1/nodes/{node}/status"), status);
    }
    for situation in
        situations.iter().filter(|it| it.declared().all(|it| it["kind"] != "Namespace"))
    {
        project.cluster.create_namespace(&situation.namespace);
    }
    by_hand(project.cluster, situations, |it| &it.by_hand_first)?;
    configuration::init(project, situations);
    for stage in 0..situations.iter().map(|it| it.earlier.len()).max().unwrap_or_default() {
        configuration::write(project, situations, |it| it.stage(stage));
        // Some of it is meant to fail.
        let applied =
            project.command(&project.engine).args(APPLY).arg("-refresh=false").output()?;
        ensure_planned(&parse(&String::from_utf8_lossy(&applied.stdout)))?;
        observer.settle()?;
    }
    // A quota that is first counted while pods are being made stays wrong for minutes.
    for is_quota in [false, true] {
        by_hand(project.cluster, situations, |it| {
            it.by_hand_then.iter().filter(|it| (it["kind"] == "ResourceQuota") == is_quota)
        })?;
        observer.settle()?;
    }
    Ok(())
}

fn by_hand<'a, Objects: IntoIterator<Item = &'a Value>>(
    cluster: &Cluster,
    situations: &[&'a Situation],
    objects: impl Fn(&'a Situation) -> Objects,
) -> Result<()> {
    for situation in situations {
        let Situation { namespace, .. } = situation;
        for object in objects(situation) {
            let object = substituted(object, NAMESPACE, namespace);
            let secret = match text(&object["kind"]) {
                "Secret" => BASE64_STANDARD.encode(situation.secret()),
                _ => situation.secret(),
            };
            write_by_hand(cluster, namespace, substituted(&object, SECRET, &secret))
                .with_context(|| format!("cannot set up {namespace}"))?;
        }
    }
    Ok(())
}

/// The report, and all that was printed in any format.
fn check(project: &Project, preapply: &Path, flags: &[String]) -> Result<(Value, String)> {
    let mut command = project.command(preapply);
    command.args(["check", "--diff", "-vv"]);
    command.args(REPORTS.map(|format| format!("--report={format}=../report.{format}")));
    let (report, mut printed) = reported(command, flags)?;
    printed.extend(REPORTS.map(|format| project.read(&format!("../report.{format}"))));
    Ok((report, printed))
}

/// Makes the repairs that `check` has counted on. The apply must be tried, so nothing may block.
fn repair(project: &Project, preapply: &Path, report: &Value, flags: &[String]) -> Result<()> {
    let with = |status| items(&report["findings"]).filter(move |it| it["status"] == status);
    if with("repairable").next().is_none() {
        return Ok(());
    }
    let skip = |it: &Value| format!("--skip={}={}", text(&it["rule"]), text(&it["address"]));
    let mut command = project.command(preapply);
    command.args(["repair", "--no-dry-run"]).args(BTreeSet::from_iter(with("blocked").map(skip)));
    let (repaired, _) = reported(command, flags)?;
    ensure!(repaired["outcome"] != "blocked", "the repair was blocked: {:#}", repaired["findings"]);
    Ok(())
}

fn reported(mut command: Command, flags: &[String]) -> Result<(Value, String)> {
    let output = command.args(["--adopt=*", "--format=json", "--"]).args(flags).output()?;
    let printed = String::from_utf8_lossy(&[&*output.stdout, &output.stderr].concat()).into_owned();
    let report: Value = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("preapply gave no report:\n{printed}"))?;
    ensure!(report["error"].is_null(), "preapply failed: {}", text(&report["error"]));
    Ok((report, printed))
}

/// Terraform's events, up to its end or until all that it still waits for is hopeless.
fn apply(
    project: &Project,
    observer: &Observer,
    situations: &[&Situation],
    flags: &[String],
    patience: Duration,
) -> Result<Vec<Value>> {
    let mut command = project.command(&project.engine);
    // Terraform gives its reasons only at its end, which may never come. Its log has them at once.
    command.env("TF_LOG_CORE", "error");
    let mut terraform = Running::start(command.args(APPLY).args(flags));
    let has_planned = |printed: String| printed.contains("\"change_summary\"");
    while terraform.is_running() && !has_planned(terraform.printed()) {
        std::thread::sleep(Duration::from_millis(200));
    }
    by_hand(project.cluster, situations, |it| &it.by_hand_during_apply)?;
    observer.settle_for_good(|| Activity {
        events: terraform.printed().lines().filter(|it| !it.contains("apply_progress")).count(),
        patience: if terraform.is_running() { patience } else { AT_REST },
    })?;
    let events = parse(&terraform.printed());
    ensure_planned(&events)?;
    Ok(events)
}

/// The cluster once the pods have been deleted, if any situation asks for that.
fn evict(
    cluster: &Cluster,
    observer: &Observer,
    situations: &[&Situation],
) -> Result<Option<Snapshot>> {
    if !situations.iter().any(|it| it.evicts) {
        return Ok(None);
    }
    for situation in situations.iter().filter(|it| it.evicts) {
        cluster.delete(&format!("/api/v1/namespaces/{}/pods", situation.namespace));
    }
    observer.settle_for_good(|| Activity { events: 0, patience: AT_REST })?;
    Snapshot::take(cluster).map(Some)
}

/// The events, and each error of the log as one more.
fn parse(printed: &str) -> Vec<Value> {
    let logged = |line: &str| {
        let (address, summary) =
            line.split_once("[ERROR] vertex \"")?.1.split_once("\" error: ")?;
        Some(json!({"@level": "error", "diagnostic": {"address": address, "summary": summary}}))
    };
    printed
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok().or_else(|| logged(line)))
        .collect()
}

fn ensure_planned(events: &[Value]) -> Result<()> {
    if events.iter().any(|it| it["type"] == "change_summary") {
        return Ok(());
    }
    let errors = events.iter().filter(|it| it["@level"] == "error").map(|it| &it["diagnostic"]);
    bail!("Terraform could not plan: {:#}", Value::from_iter(errors.cloned()))
}
