//! `preapply wait`, beside `kubectl wait`.

use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;

use super::report::Comparison;
use super::site::{Round, Site, namespace};

/// Long enough for either program to have started and found the account missing.
const SETTLING: Duration = Duration::from_millis(700);

/// kubectl polls at this interval, so arrivals are spread evenly over it.
const POLL_PERIOD: Duration = Duration::from_millis(500);

/// These runs are short and so noisier, and more of them cost little.
const EXTRA_RUNS: usize = 3;

pub(super) fn ready(site: &Site) -> Result<Comparison> {
    let names: Vec<_> = (0..site.size).map(namespace).collect();
    let account = |namespace| {
        let metadata = json!({"name": "default", "namespace": namespace});
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
    };
    let items: Vec<_> = names.iter().map(account).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    site.project.write("accounts.json", list.to_string());
    let kubectl = || site.kubectl(&["wait", "--for=create", "-f", "accounts.json"]);
    if !site.is_large {
        // kubectl caches discovery on first use.
        site.measure(Round(1), &mut kubectl()?)?;
    }
    let samples = site.compare(
        site.runs * EXTRA_RUNS,
        |round| site.measure(round, site.preapply(&["wait"]).args(&names)),
        |round| site.measure(round, &mut kubectl()?),
    )?;
    let work = format!("`wait` on {} ready namespaces", site.size);
    Ok(Comparison::new(work, "`kubectl wait --for=create -f`", samples).faster_by(10.0).count(
        "requests",
        |ours| ours.requests,
        0..=5,
    ))
}

pub(super) fn latency(site: &Site) -> Result<Comparison> {
    let (cluster, home) = (site.project.cluster, namespace(0));
    let runs = site.runs * EXTRA_RUNS;
    let arrival = |round: Round, mut command: Command| {
        let accounts = format!("/api/v1/namespaces/{home}/serviceaccounts");
        let mut sample = site.measure_with(round, &mut command, 0, || {
            thread::sleep(SETTLING + POLL_PERIOD.mul_f64(round.0 as f64 / runs as f64));
            let sent = Instant::now();
            cluster.create(&accounts, json!({"metadata": {"name": "late"}}));
            Some(sent)
        })?;
        // One of the requests was our own create.
        sample.requests = sample.requests.saturating_sub(1);
        cluster.delete(&format!("{accounts}/late"));
        Ok(sample)
    };
    let kubectl = ["wait", "--for=create", "-n", &home, "serviceaccount/late"];
    let samples = site.compare(
        runs,
        |round| arrival(round, site.preapply(&["wait", &home, "--service-account", "late"])),
        |round| arrival(round, site.kubectl(&kubectl)?),
    )?;
    let work = format!(
        "From sending an account's create to `wait` exiting, among {} namespaces",
        site.size
    );
    Ok(Comparison::new(work, "`kubectl wait --for=create`", samples).faster_by(10.0))
}
