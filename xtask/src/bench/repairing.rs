//! `preapply check` and `repair`, beside Terraform alone.

use std::fs;

use anyhow::{Result, ensure};

use super::measure::Sample;
use super::report::Comparison;
use super::site::{BLOCK_SIZE, Round, Site, accounts, namespace};

const STATE: &str = "terraform.tfstate";
const REPAIR: [&str; 3] = ["repair", "--adopt", "*"];

pub(super) fn small_project(site: &Site) -> Result<Comparison> {
    let project = Site::project_of(site.project.cluster, 1)?;
    let check = |round| {
        let mut command = site.preapply(&["check", "--adopt", "*", "-C"]);
        site.measure_with(round, command.arg(&project.dir), 2, || None)
    };
    let plan = |round| site.measure(round, site.terraform(&["plan"]).current_dir(&project.dir));
    let work = format!("`check` of one account among {} namespaces", site.size);
    let samples = site.compare(site.runs, check, plan)?;
    Ok(Comparison::new(work, "`terraform plan`", samples).slower_by_at_most(1.5))
}

pub(super) fn adopt(site: &Site) -> Result<Comparison> {
    let import = |round: Round| {
        let namespace = namespace(round.0 % site.size.min(BLOCK_SIZE));
        let (address, id) =
            (format!("{}[\"{namespace}\"]", accounts(0)), format!("{namespace}/app"));
        forget_state(site)?;
        site.measure(round, &mut site.terraform(&["import", &address, &id]))
    };
    let (ours, one) = site.compare(runs(site), |round| adopt_all(site, round, &[]), import)?;
    let whole_loop = one.map(|one| (1..site.size).fold(one, |sum, _| sum.then(one)));
    let work = format!("`repair` adopting {} accounts", site.size);
    let peer = "`terraform import` loop, extrapolated from single imports into an empty state";
    Ok(Comparison::new(work, peer, (ours, whole_loop)).faster_by(80.0).count(
        "pushes",
        |ours| ours.pushes,
        1..=1,
    ))
}

pub(super) fn healthy(site: &Site) -> Result<Comparison> {
    if !site.project.dir.join(STATE).exists() {
        adopt_all(site, Round(1), &[])?;
    }
    // With this flag, a project that has anything to do fails the benchmark.
    let plan = ["plan", "-out=tfplan", "-detailed-exitcode"];
    let samples = site.compare(
        runs(site),
        |round| site.measure(round, &mut site.preapply(&["repair", "--out", "tfplan"])),
        |round| site.measure(round, &mut site.terraform(&plan)),
    )?;
    let work = format!("`repair --out` on a healthy project of {} objects", site.size);
    Ok(Comparison::new(work, "`terraform plan -out`", samples).slower_by_at_most(1.1).count(
        "plans",
        |ours| ours.plans,
        1..=1,
    ))
}

pub(super) fn import_blocks(site: &Site) -> Result<Comparison> {
    let block = |number| {
        format!(
            "import {{\n  for_each = toset(local.namespaces_{number})\n  to = {}[each.key]\n  \
             id = \"${{each.key}}/app\"\n}}\n",
            accounts(number)
        )
    };
    let blocks: String = (0..site.size.div_ceil(BLOCK_SIZE)).map(block).collect();
    let ours = |round| {
        let repair = adopt_all(site, round, &["--out", "tfplan"])?;
        Ok(repair.then(site.measure(round, &mut site.terraform(&["apply", "tfplan"]))?))
    };
    let peer = |round| {
        forget_state(site)?;
        let file = site.project.write("imports.tf", &blocks);
        let apply = site.measure(round, &mut site.terraform(&["apply", "-auto-approve"]))?;
        fs::remove_file(file)?;
        Ok(apply)
    };
    let work = format!("`repair --out` and apply, adopting {} accounts", site.size);
    let samples = site.compare(site.runs, ours, peer)?;
    Ok(Comparison::new(work, "`import` blocks and apply", samples).slower_by_at_most(1.4))
}

/// Terraform takes minutes at the large size, and its noise does not reach our own time.
fn runs(site: &Site) -> usize {
    if site.is_large { 1 } else { site.runs }
}

fn adopt_all(site: &Site, round: Round, flags: &[&str]) -> Result<Sample> {
    forget_state(site)?;
    let sample = site.measure(round, site.preapply(&REPAIR).args(flags))?;
    let adopted = site.project.read(STATE).matches("\"index_key\"").count();
    ensure!(adopted == site.size, "repair adopted {adopted} of {} accounts", site.size);
    Ok(sample)
}

fn forget_state(site: &Site) -> Result<()> {
    let path = site.project.dir.join(STATE);
    if path.exists() {
        fs::remove_file(path)?;
    }
    Ok(())
}
