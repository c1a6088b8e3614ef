//! preapply beside its peers, on the lab.

mod applying;
mod distant;
mod dry_run;
mod editing;
mod importing;
mod measure;
mod releases;
mod repairing;
mod report;
mod rollouts;
mod site;
mod waiting;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use preapply_tests::{Cluster, KUBERNETES};

use self::report::Comparison;
use self::site::Site;
use crate::shell;

/// How much larger the second size is.
const GROWTH: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What to measure [default: all]
    benchmarks: Vec<Benchmark>,
    /// Runs of each command, for the median. At the large size, Terraform's work is run once
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Multiplies the base size, which is 500 namespaces and accounts and a state of 100 MB
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Leave out the runs at ten times the size
    #[arg(long)]
    no_large: bool,
    /// Give Terraform's own plans the GOGC and TF_LOG_SDK that preapply gives its plans
    #[arg(long)]
    tuned_peer: bool,
    /// Measure this binary, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Benchmark {
    /// `wait` on ready namespaces, beside `kubectl wait`
    Wait,
    /// From an account appearing to `wait` exiting, beside `kubectl wait`
    Latency,
    /// `check` of one account, on a cluster of each size
    SmallProject,
    /// `adopt --state` on a large state, beside `terraform state rm`
    Edit,
    /// `repair` adopting every account, beside a loop of `terraform import`
    Adopt,
    /// `repair --out` on a healthy project, beside `terraform plan -out`
    Healthy,
    /// `check --plan` of that project, beside the plan that made the file
    SavedPlan,
    /// What the forecast adds for changed workloads on a large cluster (grown only from `--scale 0.1`)
    Rollouts,
    /// The same where all their pods crash
    UnhealthyRollouts,
    /// `apply` of healthy workloads, beside `repair --out` and `terraform apply`
    Apply,
    /// From a cause showing in the cluster to `apply` printing it
    Cause,
    /// The memory of `apply` in a namespace full of pods
    WatchMemory,
    /// `check` of healthy releases, beside `terraform plan` and `show`
    Releases,
    /// `check --diff` of a large upgrade, beside a plan, Helm's dry run and `kubectl diff`
    Upgrade,
    /// `check` of an upgrade of large releases on a distant cluster, beside the apply
    DistantUpgrade,
    /// `check` of those releases with no change, beside `terraform plan` and `show`
    DistantUnchanged,
    /// The same with a value that is known only after the apply
    DistantUnknown,
    /// `check` of the destroy of many namespaces on that cluster, beside its plan
    DistantDestroy,
    /// What the dry run adds for typed resources, beside `kubectl apply --dry-run=server`
    DryRun,
    /// The same for manifests
    DryRunManifests,
    /// `repair` and apply, beside `import` blocks and apply
    ImportBlocks,
    /// The same with `--expect`
    ImportApproved,
    /// The same for a tenth as many manifests
    ImportManifests,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "bench reads /proc, and so needs Linux");
    ensure!(arguments.scale > 0.0, "--scale must be above 0");
    let binary = match &arguments.binary {
        Some(path) => path.clone(),
        None => shell::build_release(&["preapply"], &shell::host()?)?.join("preapply"),
    };
    let binary =
        binary.canonicalize().with_context(|| format!("cannot find {}", binary.display()))?;
    let mut chosen = Benchmark::value_variants().to_vec();
    chosen.retain(|one| arguments.benchmarks.is_empty() || arguments.benchmarks.contains(one));

    let began = Instant::now();
    let measure = |chosen: &[Benchmark], is_large: bool| -> Result<Vec<_>> {
        let cluster = Cluster::start_audited(KUBERNETES)?;
        let site = Site::build(&cluster, &binary, arguments, is_large)?;
        let run = |benchmark: &Benchmark| {
            let comparison = benchmark.run(&site)?;
            eprintln!("[{:4} s] {}", began.elapsed().as_secs(), comparison.progress());
            Ok((*benchmark, comparison))
        };
        chosen.iter().map(run).collect()
    };

    // Printed first, so that a failure at the large size does not lose them.
    let base = measure(&chosen, false)?;
    println!("{}", report::method(arguments.runs)?);
    println!("{}", report::comparisons(&base));
    println!("{}", report::profile(&base));
    // The rollouts' cluster is large already, and 100,000 pods would not fit a small machine.
    let is_large =
        |it: &Benchmark| matches!(it, Benchmark::Rollouts | Benchmark::UnhealthyRollouts);
    chosen.retain(|benchmark| !is_large(benchmark) || arguments.scale <= 0.1);
    // These have bounds of their own, at one size.
    chosen.retain(|it| !matches!(it, Benchmark::Apply | Benchmark::Cause | Benchmark::WatchMemory));
    if !arguments.no_large && !chosen.is_empty() {
        println!("{}", report::growth(&base, &measure(&chosen, true)?));
    }
    Ok(())
}

impl Benchmark {
    fn run(self, site: &Site) -> Result<Comparison> {
        match self {
            Self::Wait => waiting::ready(site),
            Self::Latency => waiting::latency(site),
            Self::SmallProject => repairing::small_project(site),
            Self::Edit => editing::one_entry(site),
            Self::Adopt => repairing::adopt(site),
            Self::Healthy => repairing::healthy(site),
            Self::SavedPlan => repairing::saved_plan(site),
            Self::Rollouts => rollouts::changed_workloads(site, true),
            Self::UnhealthyRollouts => rollouts::changed_workloads(site, false),
            Self::Apply => applying::healthy(site),
            Self::Cause => applying::cause(site),
            Self::WatchMemory => applying::among_many_pods(site),
            Self::Releases => releases::healthy(site),
            Self::Upgrade => releases::upgrade(site),
            Self::DistantUpgrade => distant::upgrade(site),
            Self::DistantUnchanged => distant::unchanged(site),
            Self::DistantUnknown => distant::unknown_values(site),
            Self::DistantDestroy => distant::destroy(site),
            Self::DryRun => dry_run::typed(site),
            Self::DryRunManifests => dry_run::manifests(site),
            Self::ImportBlocks => importing::accounts_by_blocks(site, false),
            Self::ImportApproved => importing::accounts_by_blocks(site, true),
            Self::ImportManifests => importing::manifests_by_blocks(site),
        }
    }

    /// How much more work there is at the large size. For some, only the cluster around it grows.
    fn growth_of_work(self) -> usize {
        match self {
            Self::Latency | Self::SmallProject => 1,
            _ => GROWTH,
        }
    }
}
