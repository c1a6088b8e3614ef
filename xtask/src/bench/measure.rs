//! The time and memory of one process.

use std::io::{Read, Seek};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{array, fs, thread};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// The unit of the times in `/proc/PID/stat`.
const TICK: Duration = Duration::from_millis(10);

/// The commands of Terraform that a profile tells apart.
pub(super) const STEPS: [&str; 5] = ["plan", "show", "state pull", "state push", "apply"];

/// What a command cost. `cpu` and `peak_bytes` are its own, without its children.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    pub(super) wall: Duration,
    pub(super) cpu: Duration,
    pub(super) peak_bytes: u64,
    pub(super) requests: usize,
    pub(super) plans: usize,
    pub(super) pushes: usize,
    /// The time in each of [`STEPS`], as `preapply -v` logs it.
    pub(super) steps: [Duration; STEPS.len()],
}

/// Runs a command that must exit with `code`. `meanwhile` may return a later start for the clock.
pub(super) fn process(
    command: &mut Command,
    code: i32,
    meanwhile: impl FnOnce() -> Option<Instant> + Send,
) -> Result<Sample> {
    let mut log = tempfile::tempfile()?;
    command.stdout(log.try_clone()?).stderr(log.try_clone()?);
    let spawned = Instant::now();
    let mut child = command.spawn()?;
    let has_ended = AtomicBool::new(false);
    let (began, ended, peak_bytes) = thread::scope(|scope| {
        let watcher = scope.spawn(|| watch_memory(child.id(), &has_ended));
        let trigger = scope.spawn(meanwhile);
        // Not reaped yet, so that its times stay readable.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let ended = waitid(WaitId::Pid(Pid::from_child(&child)), options).map(|_| Instant::now());
        has_ended.store(true, Ordering::Relaxed);
        (trigger.join(), ended, watcher.join())
    });
    let cpu = own_cpu(&fs::read_to_string(format!("/proc/{}/stat", child.id()))?);
    let status = child.wait()?;
    let program = command.get_program().display();
    let mut printed = String::new();
    log.rewind()?;
    log.read_to_string(&mut printed)?;
    ensure!(status.code() == Some(code), "{program} gave {status}:\n{printed}");
    let began = began.ok().context("the benchmark's own step failed")?;
    let wall = ended?.checked_duration_since(began.unwrap_or(spawned));
    Ok(Sample {
        wall: wall.with_context(|| format!("{program} ended before what it was to wait for"))?,
        cpu: cpu.context("cannot read /proc/PID/stat")?,
        peak_bytes: peak_bytes.unwrap_or_default(),
        steps: STEPS.map(|step| time_in(step, &printed)),
        ..Sample::default()
    })
}

impl Sample {
    /// Median times and memory, and the highest of each count.
    pub(super) fn median(samples: &[Self]) -> Self {
        let most = |count: fn(&Self) -> usize| samples.iter().map(count).max().unwrap_or_default();
        Self {
            wall: middle(samples.iter().map(|sample| sample.wall)),
            cpu: middle(samples.iter().map(|sample| sample.cpu)),
            peak_bytes: middle(samples.iter().map(|sample| sample.peak_bytes)),
            requests: most(|sample| sample.requests),
            plans: most(|sample| sample.plans),
            pushes: most(|sample| sample.pushes),
            steps: array::from_fn(|at| middle(samples.iter().map(|sample| sample.steps[at]))),
        }
    }

    /// The time outside Terraform's commands.
    pub(super) fn rest(&self) -> Duration {
        self.wall.saturating_sub(self.steps.iter().sum())
    }

    /// The cost of this command and then the next.
    pub(super) fn then(self, next: Self) -> Self {
        Self {
            wall: self.wall + next.wall,
            cpu: self.cpu + next.cpu,
            peak_bytes: self.peak_bytes.max(next.peak_bytes),
            requests: self.requests + next.requests,
            plans: self.plans + next.plans,
            pushes: self.pushes + next.pushes,
            steps: array::from_fn(|at| self.steps[at] + next.steps[at]),
        }
    }

    /// The cost of this command and then of a `terraform apply`, whose CPU and memory are not ours.
    pub(super) fn then_apply(self, apply: Self) -> Self {
        let steps = STEPS.map(|step| if step == "apply" { apply.wall } else { Duration::ZERO });
        self.then(Self { steps, cpu: Duration::ZERO, peak_bytes: 0, ..apply })
    }
}

fn time_in(step: &str, log: &str) -> Duration {
    let marker = format!("`terraform {step}` took ");
    let times = log.lines().filter_map(|line| Some(line.split_once(&marker)?.1));
    times.filter_map(|time| humantime::parse_duration(time).ok()).sum()
}

/// Of an even number, the higher of the two.
fn middle<T: Ord + Copy + Default>(values: impl Iterator<Item = T>) -> T {
    let mut values: Vec<_> = values.collect();
    values.sort();
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// Follows the kernel's high-water mark. `getrusage` would mix in the children's and our own.
fn watch_memory(pid: u32, has_ended: &AtomicBool) -> u64 {
    let (began, mut peak) = (Instant::now(), 0);
    while !has_ended.load(Ordering::Relaxed) {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        peak = high_water_mark(&status).unwrap_or(peak);
        let pause = began.elapsed() / 100;
        thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(20)));
    }
    peak
}

fn high_water_mark(status: &str) -> Option<u64> {
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

fn own_cpu(stat: &str) -> Option<Duration> {
    // User and system time are fields 14 and 15. The name, field 2, may hold spaces.
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    times.map(|ticks| Some(TICK * ticks.parse().ok()?)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_proc_without_the_childrens_share() {
        let stat = "7 (a) b) Z 1 7 7 0 -1 4 10 20 0 0 12 3 500 600 20 0";
        assert_eq!(own_cpu(stat), Some(Duration::from_millis(150)));
        assert_eq!(high_water_mark("VmPeak:\t9 kB\nVmHWM:\t  2 kB\n"), Some(2048));
    }

    #[test]
    fn adds_up_the_times_of_one_step() {
        let log = "a: `terraform plan` took 1.25s\n`terraform show` took 9s\n\
                   a: `terraform plan` took 250.00ms";
        assert_eq!(time_in("plan", log), Duration::from_millis(1500));
    }

    #[test]
    fn one_outlier_does_not_move_the_median() {
        assert_eq!(middle([900, 2, 3].into_iter()), 3);
    }
}
