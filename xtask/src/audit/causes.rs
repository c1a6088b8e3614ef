//! Plants faults, runs `preapply apply`, and counts the failed steps that get the planted cause.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use preapply_tests::{Cluster, KUBERNETES, PROVIDER, Package, Project, items, text};
use serde_json::Value;

use super::draw::planted;
use super::settle::Observer;
use super::situation::Situation;
use super::{batch, configuration};
use crate::table::table;

/// What is foretold would keep the apply from being tried.
const FLAGS: [&str; 6] =
    ["apply", "--auto-approve", "--logs", "--skip=would-hang", "--skip=refused", "--format=json"];

#[derive(Default)]
struct Tally {
    failed: usize,
    wrong: usize,
    worked: usize,
    false_alarms: usize,
    secrets: usize,
}

pub(super) fn run(
    preapply: &Path,
    seed: u32,
    count: usize,
    batch: usize,
    verbose: bool,
) -> Result<()> {
    let drawn = Vec::from_iter((0..count).map(|index| planted::situation(seed, index)));
    let mut tally = Tally::default();
    for drawn in drawn.chunks(batch) {
        let (report, log) = apply(preapply, &Vec::from_iter(drawn.iter().map(|(it, _)| it)))?;
        for (situation, words) in drawn {
            let own =
                items(&report["findings"]).filter(|it| situation.has_address(text(&it["address"])));
            let own = Vec::from_iter(
                own.filter(|it| ["apply-failed", "unhealthy"].contains(&text(&it["rule"]))),
            );
            let failure = own.iter().find(|it| it["rule"] == "apply-failed");
            let is_warned = |line: &str| {
                line.starts_with("warning: ") && line.contains(&format!(".{}", situation.prefix()))
            };
            let is_right = match failure {
                _ if words.is_empty() => own.is_empty() && !log.lines().any(is_warned),
                Some(it) => words.iter().all(|word| text(&it["message"]).contains(word)),
                // The provider has not waited for it.
                None => true,
            };
            let has_failed = failure.is_some() && !words.is_empty();
            tally.failed += usize::from(has_failed);
            tally.wrong += usize::from(has_failed && !is_right);
            tally.worked += usize::from(words.is_empty());
            tally.false_alarms += usize::from(words.is_empty() && !is_right);
            tally.secrets += usize::from(
                [&log, &report.to_string()].iter().any(|it| it.contains(&situation.secret())),
            );
            if verbose || !is_right {
                println!(
                    "{}: {}{}",
                    situation.namespace,
                    situation.about,
                    if is_right { "" } else { " (WRONG)" }
                );
                own.iter()
                    .for_each(|it| println!("  {}: {}", text(&it["rule"]), text(&it["message"])));
            }
        }
    }
    let Tally { failed, wrong, worked, false_alarms, secrets } = tally;
    let rows = [
        [
            "Failed steps without their cause".into(),
            wrong.to_string(),
            format!("{failed} failed steps"),
            "5%".into(),
        ],
        [
            "False alarms".into(),
            false_alarms.to_string(),
            format!("{worked} healthy steps"),
            "0".into(),
        ],
        ["Secrets shown".into(), secrets.to_string(), format!("{count} situations"), "0".into()],
    ];
    println!("{}", table(["", "Count", "Of", "At most"], rows));
    ensure!(
        wrong * 20 <= failed && false_alarms + secrets == 0,
        "the causes are outside their bounds"
    );
    Ok(())
}

/// The report and the log.
fn apply(preapply: &Path, situations: &[&Situation]) -> Result<(Value, String)> {
    eprintln!("audit: applying {} situations", situations.len());
    let cluster = &Cluster::start_with_nodes(KUBERNETES)?;
    let project = Project::new(cluster, Package::TERRAFORM, PROVIDER)?;
    batch::set_up(&project, &Observer::new(cluster), situations)?;
    configuration::write(&project, situations, |it| &it.planned);
    let output = project.command(preapply).args(FLAGS).args(["--", "-parallelism=500"]).output()?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    let report: Value =
        serde_json::from_slice(&output.stdout).with_context(|| format!("no report:\n{log}"))?;
    ensure!(report["attempts"] != 0, "nothing was applied: {:#}\n{log}", report["findings"]);
    Ok((report, log))
}
