//! The cluster and the project that the benchmarks of one size share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result};
use preapply_tests::{Cluster, PROVIDER, Package, Project};
use serde_json::{Map, json};

use super::measure::{self, Sample};
use super::{Arguments, GROWTH};

/// The most accounts in one block. Terraform's time grows with the square of a `for_each`.
pub(super) const BLOCK_SIZE: usize = 500;

const CREATORS: usize = 8;

/// `size` namespaces, each with a live account `app`, and a project that declares those accounts.
pub(super) struct Site<'a> {
    pub(super) project: Project<'a>,
    pub(super) size: usize,
    pub(super) state_bytes: u64,
    pub(super) runs: usize,
    /// The large size asks only how preapply grows, so it has no peers.
    pub(super) is_large: bool,
    pub(super) binary: &'a Path,
    /// Terraform, behind a script that notes each call.
    counting_engine: PathBuf,
    calls: PathBuf,
    is_peer_tuned: bool,
}

/// One of a benchmark's runs. Only the first counts requests, because the audit log is slow to read.
#[derive(Clone, Copy)]
pub(super) struct Round(pub(super) usize);

pub(super) fn namespace(number: usize) -> String {
    format!("team-{number}")
}

impl<'a> Site<'a> {
    pub(super) fn build(
        cluster: &'a Cluster,
        binary: &'a Path,
        arguments: &Arguments,
        is_large: bool,
    ) -> Result<Self> {
        let factor = if is_large { GROWTH } else { 1 };
        let size = (500.0 * arguments.scale).ceil() as usize * factor;
        eprintln!("Creating {size} namespaces and accounts");
        populate(cluster, size);
        let project = Self::project_of(cluster, size)?;
        let calls = project.sandbox.write("calls", "");
        let script = format!("echo \"$*\" >>{calls:?}\nexec {:?} \"$@\"", project.engine);
        Ok(Self {
            counting_engine: project.sandbox.script("bin/terraform", &script),
            project,
            size,
            state_bytes: (100e6 * arguments.scale) as u64 * factor as u64,
            runs: arguments.runs.into(),
            is_large,
            binary,
            calls,
            is_peer_tuned: arguments.tuned_peer,
        })
    }

    /// An initialised project, with no state, that declares the first `size` accounts.
    pub(super) fn project_of(cluster: &'a Cluster, size: usize) -> Result<Project<'a>> {
        let project = Project::new(cluster, Package::TERRAFORM, PROVIDER)?.untuned();
        let namespaces: Vec<_> = (0..size).map(namespace).collect();
        let (mut locals, mut blocks) = (Map::new(), Map::new());
        for (number, group) in namespaces.chunks(BLOCK_SIZE).enumerate() {
            let block = json!({
                "for_each": format!("${{toset(local.namespaces_{number})}}"),
                "metadata": {"name": "app", "namespace": "${each.key}"},
            });
            locals.insert(format!("namespaces_{number}"), json!(group));
            blocks.insert(format!("app_{number}"), block);
        }
        let configuration =
            json!({"locals": locals, "resource": {"kubernetes_service_account_v1": blocks}});
        project.write("main.tf.json", configuration.to_string());
        project.init();
        Ok(project)
    }

    /// For work in which Terraform takes minutes at the large size. Its noise is not in our own time.
    pub(super) fn long_runs(&self) -> usize {
        if self.is_large { 1 } else { self.runs }
    }

    pub(super) fn preapply(&self, args: &[&str]) -> Command {
        self.command(self.binary, args)
    }

    pub(super) fn terraform(&self, args: &[&str]) -> Command {
        self.command(&self.counting_engine, args)
    }

    pub(super) fn kubectl(&self, args: &[&str]) -> Result<Command> {
        Ok(self.command(&Package::KUBECTL.program()?, args))
    }

    /// Runs ours and the peer in turn, so that a slow spell of the machine falls on both.
    pub(super) fn compare(
        &self,
        runs: usize,
        ours: impl Fn(Round) -> Result<Sample>,
        peer: impl Fn(Round) -> Result<Sample>,
    ) -> Result<(Sample, Option<Sample>)> {
        let (mut our_samples, mut peer_samples) = (Vec::new(), Vec::new());
        for round in (0..runs).map(Round) {
            if !self.is_large {
                peer_samples.push(peer(round)?);
            }
            our_samples.push(ours(round)?);
        }
        let peer = (!self.is_large).then(|| Sample::median(&peer_samples));
        Ok((Sample::median(&our_samples), peer))
    }

    /// Measures a command that must succeed.
    pub(super) fn measure(&self, round: Round, command: &mut Command) -> Result<Sample> {
        self.measure_with(round, command, 0, || None)
    }

    pub(super) fn measure_with(
        &self,
        round: Round,
        command: &mut Command,
        code: i32,
        meanwhile: impl FnOnce() -> Option<Instant> + Send,
    ) -> Result<Sample> {
        let requests = || match round {
            Round(0) => self.project.cluster.requests().len(),
            _ => 0,
        };
        if self.is_peer_tuned {
            command.envs([("GOGC", "200"), ("TF_LOG_SDK", "off")]);
        }
        fs::write(&self.calls, "")?;
        let before = requests();
        let sample = measure::process(command, code, meanwhile)?;
        let calls = fs::read_to_string(&self.calls)?;
        let count = |wanted: &[&str]| calls.lines().filter(|call| is_call(call, wanted)).count();
        Ok(Sample {
            requests: requests().checked_sub(before).context("the audit log was rotated")?,
            plans: count(&["plan"]),
            pushes: count(&["state", "push"]),
            ..sample
        })
    }

    fn command(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = self.project.command(program);
        command.args(args);
        command
    }
}

fn is_call(line: &str, wanted: &[&str]) -> bool {
    let words = line.split(' ').filter(|word| !word.starts_with('-'));
    words.take(wanted.len()).eq(wanted.iter().copied())
}

fn populate(cluster: &Cluster, size: usize) {
    let accounts = |name: &str| format!("/api/v1/namespaces/{name}/serviceaccounts");
    let create = |first: usize| {
        let names = (first..size).step_by(CREATORS).map(namespace);
        for name in names {
            cluster.create("/api/v1/namespaces", json!({"metadata": {"name": name}}));
            let app = json!({"metadata": {"name": "app"}, "automountServiceAccountToken": true});
            cluster.create(&accounts(&name), app);
        }
    };
    thread::scope(|scope| {
        for first in 0..CREATORS {
            scope.spawn(move || create(first));
        }
    });
    // The controllers must be done, or their work would be timed with ours.
    let defaults = "/api/v1/serviceaccounts?fieldSelector=metadata.name%3Ddefault";
    cluster.wait_for(defaults, |list| {
        let items = list["items"].as_array().into_iter().flatten();
        let namespaces = items.filter_map(|item| item["metadata"]["namespace"].as_str());
        namespaces.filter(|name| name.starts_with("team-")).count() == size
    });
}

/// The address of a block of accounts.
pub(super) fn accounts(number: usize) -> String {
    format!("kubernetes_service_account_v1.app_{number}")
}
