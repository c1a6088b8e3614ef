//! The results as Markdown, with a verdict on each target.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::Result;
use preapply_tests::{KUBERNETES, PROVIDER, Package};

use super::measure::{STEPS, Sample};
use super::{Benchmark, GROWTH};
use crate::table::table;

pub(super) struct Comparison {
    work: String,
    peer_name: &'static str,
    ours: Sample,
    peer: Option<Sample>,
    verdicts: Vec<String>,
}

type Results = [(Benchmark, Comparison)];

impl Comparison {
    pub(super) fn new(
        work: String,
        peer_name: &'static str,
        (ours, peer): (Sample, Option<Sample>),
    ) -> Self {
        let verdicts = Vec::new();
        Self { work, peer_name, ours, peer, verdicts }
    }

    pub(super) fn faster_by(self, factor: f64) -> Self {
        let holds = self.speedup().is_some_and(|speedup| speedup >= factor);
        self.judge(format!("{factor}x faster"), holds)
    }

    pub(super) fn slower_by_at_most(self, factor: f64) -> Self {
        let holds = self.speedup().is_some_and(|speedup| speedup * factor >= 1.0);
        self.judge(format!("at most {factor}x the time"), holds)
    }

    pub(super) fn adds_at_most(self, seconds: f64, megabytes: u64) -> Self {
        let peer = self.peer.unwrap_or_default();
        let holds = self.ours.wall.saturating_sub(peer.wall).as_secs_f64() <= seconds
            && self.ours.peak_bytes.saturating_sub(peer.peak_bytes) <= megabytes * 1_000_000;
        self.judge(format!("at most {seconds} s and {megabytes} MB more"), holds)
    }

    pub(super) fn takes_at_most(self, seconds: f64) -> Self {
        let holds = self.ours.wall.as_secs_f64() <= seconds;
        self.judge(format!("at most {seconds} s"), holds)
    }

    pub(super) fn needs_at_most(self, megabytes: u64) -> Self {
        let holds = self.ours.peak_bytes <= megabytes * 1_000_000;
        self.judge(format!("at most {megabytes} MB"), holds)
    }

    pub(super) fn memory_within(self, factor: f64, file_bytes: u64) -> Self {
        let used = self.ours.peak_bytes as f64 / file_bytes as f64;
        self.judge(format!("memory at most {factor}x the file (is {used:.2}x)"), used <= factor)
    }

    pub(super) fn count(
        self,
        what: &str,
        of: fn(&Sample) -> usize,
        allowed: RangeInclusive<usize>,
    ) -> Self {
        let holds = allowed.contains(&of(&self.ours));
        let bound = if allowed.start() == allowed.end() { "=" } else { "≤" };
        self.judge(format!("{what} {bound} {}", allowed.end()), holds)
    }

    pub(super) fn progress(&self) -> String {
        format!("{}: {}", self.work, time(self.ours.wall))
    }

    fn speedup(&self) -> Option<f64> {
        Some(self.peer?.wall.div_duration_f64(self.ours.wall))
    }

    fn judge(mut self, target: String, holds: bool) -> Self {
        self.verdicts.push(verdict(&target, holds));
        self
    }
}

pub(super) fn method(runs: u16) -> Result<String> {
    Ok(format!(
        "Kubernetes {KUBERNETES} on loopback, Terraform {}, provider {PROVIDER}, kubectl {}; {} \
         cores. Medians of {runs} runs, and of three times as many for `wait` and one account. CPU time and \
         memory are the process's own, without the programs that it starts. Requests, from the \
         audit log, include theirs.\n",
        Package::TERRAFORM.version,
        Package::KUBECTL.version,
        std::thread::available_parallelism()?,
    ))
}

pub(super) fn comparisons(results: &Results) -> String {
    let times = results.iter().map(|(_, it)| {
        let ratio = it.speedup().map(|speedup| match speedup {
            1.0.. => format!("{speedup:.1}x faster"),
            _ => format!("{:.2}x the time", speedup.recip()),
        });
        [
            it.work.clone(),
            time(it.ours.wall),
            it.peer_name.to_owned(),
            it.peer.map(|peer| time(peer.wall)).unwrap_or_default(),
            ratio.unwrap_or_default(),
            it.verdicts.join("; "),
        ]
    });
    let costs = results.iter().map(|(_, it)| {
        let peer = it.peer.unwrap_or_default();
        [
            it.work.clone(),
            format!("{} / {}", time(it.ours.cpu), time(peer.cpu)),
            format!("{} / {}", megabytes(it.ours.peak_bytes), megabytes(peer.peak_bytes)),
            format!("{} / {}", it.ours.requests, peer.requests),
            it.ours.plans.to_string(),
            it.ours.pushes.to_string(),
        ]
    });
    let header =
        ["Work (preapply / peer)", "CPU time", "Peak memory", "Requests", "Plans", "Pushes"];
    format!(
        "## Beside the peers\n\n{}\n{}",
        table(["Work", "preapply", "Peer", "Its time", "Ratio", "Targets"], times),
        table(header, costs),
    )
}

/// For the work in which preapply runs Terraform.
pub(super) fn profile(results: &Results) -> String {
    let profiled = results.iter().filter(|(_, it)| !it.ours.steps[0].is_zero());
    let rows = profiled.map(|(_, it)| {
        let [plan, show, pull, push, apply] = it.ours.steps.map(time);
        [it.work.clone(), plan, show, pull, push, apply, time(it.ours.rest())]
    });
    let [plan, show, pull, push, apply] = STEPS;
    let header = ["Work", plan, show, pull, push, apply, "The rest"];
    format!("## Where the time goes\n\n{}", table(header, rows))
}

pub(super) fn growth(base: &Results, large: &Results) -> String {
    let rows = large.iter().filter_map(|(benchmark, it)| {
        let (_, small) = base.iter().find(|(other, _)| other == benchmark)?;
        let (small, large) = (small.ours, it.ours);
        // Where Terraform runs, the wall time is nearly all Terraform's.
        let own = |sample: Sample| if sample.plans > 0 { sample.cpu } else { sample.wall };
        let slower = own(large).div_duration_f64(own(small).max(Duration::from_millis(1)));
        let larger = large.peak_bytes as f64 / small.peak_bytes as f64;
        let target = match benchmark.growth_of_work() {
            1 => verdict(
                "no more requests, and memory within 25%",
                large.requests <= small.requests && larger <= 1.25,
            ),
            work => {
                let most = work + work / 5;
                verdict(
                    &format!("own time and memory at most {most}x"),
                    slower.max(larger) <= most as f64,
                )
            }
        };
        Some([
            it.work.clone(),
            time(large.wall),
            format!("{} ({slower:.1}x)", time(own(large))),
            format!("{} ({larger:.1}x)", megabytes(large.peak_bytes)),
            format!("{} (from {})", large.requests, small.requests),
            format!("{} / {}", large.plans, large.pushes),
            target,
        ])
    });
    format!(
        "## At {GROWTH} times the size\n\nOwn time is CPU time where Terraform runs, and else the \
         wall time. `repair` is run once.\n\n{}",
        table(
            ["Work", "Time", "Own time", "Peak memory", "Requests", "Plans / pushes", "Target"],
            rows
        )
    )
}

pub(super) fn megabytes(bytes: u64) -> String {
    format!("{:.0} MB", bytes as f64 / 1e6)
}

fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds @ 100.0.. => format!("{seconds:.0} s"),
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds => format!("{:.0} ms", seconds * 1e3),
    }
}

fn verdict(target: &str, holds: bool) -> String {
    format!("{target}: {}", if holds { "holds" } else { "**missed**" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_are_judged_in_both_directions() {
        let taking = |millis| Sample { wall: Duration::from_millis(millis), ..Sample::default() };
        let against_a_second =
            |millis| Comparison::new(String::new(), "", (taking(millis), Some(taking(1000))));
        let fast = against_a_second(110).faster_by(5.0).faster_by(10.0);
        assert_eq!(fast.verdicts, ["5x faster: holds", "10x faster: **missed**"]);
        let slow = against_a_second(1400).slower_by_at_most(1.5).slower_by_at_most(1.35);
        assert_eq!(
            slow.verdicts,
            ["at most 1.5x the time: holds", "at most 1.35x the time: **missed**"]
        );
    }
}
