//! `preapply check` and `repair`, beside Terraform alone.

use anyhow::Result;

use super::importing::{STATE, adopt_all, forget_state};
use super::report::Comparison;
use super::site::{BLOCK_SIZE, Round, Site, accounts, namespace};

pub(super) fn small_project(site: &Site) -> Result<Comparison> {
    let project = Site::project_of(site.project.cluster, 1)?;
    let check = |round| {
        let mut command = site.preapply(&["check", "-v", "--adopt", "*", "-C"]);
        site.measure_with(round, command.arg(&project.dir), 2, || None)
    };
    let terraform =
        |round, args: &[&str]| site.measure(round, site.terraform(args).current_dir(&project.dir));
    let plan = |round| {
        Ok(terraform(round, &["plan", "-out=tfplan"])?
            .then(terraform(round, &["show", "-json", "tfplan"])?))
    };
    let work = format!("`check` of one account among {} namespaces", site.size);
    let samples = site.compare(site.runs * 3, check, plan)?;
    Ok(Comparison::new(work, "`terraform plan` and `show`", samples).slower_by_at_most(1.15))
}

pub(super) fn adopt(site: &Site) -> Result<Comparison> {
    let import = |round: Round| {
        let namespace = namespace(round.0 % site.size.min(BLOCK_SIZE));
        let (address, id) =
            (format!("{}[\"{namespace}\"]", accounts(0)), format!("{namespace}/app"));
        forget_state(&site.project)?;
        site.measure(round, &mut site.terraform(&["import", &address, &id]))
    };
    let (ours, one) = site.compare(
        site.long_runs(),
        |round| adopt_all(site, &site.project, site.size, round, &[]),
        import,
    )?;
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
        adopt_all(site, &site.project, site.size, Round(1), &[])?;
    }
    // With this flag, a project that has anything to do fails the benchmark.
    let plan = ["plan", "-out=tfplan", "-detailed-exitcode"];
    let samples = site.compare(
        site.long_runs(),
        |round| site.measure(round, &mut site.preapply(&["repair", "-v", "--out", "tfplan"])),
        |round| site.measure(round, &mut site.terraform(&plan)),
    )?;
    let work = format!("`repair --out` on a healthy project of {} objects", site.size);
    Ok(Comparison::new(work, "`terraform plan -out`", samples).slower_by_at_most(1.1).count(
        "plans",
        |ours| ours.plans,
        1..=1,
    ))
}

pub(super) fn saved_plan(site: &Site) -> Result<Comparison> {
    if !site.project.dir.join(STATE).exists() {
        adopt_all(site, &site.project, site.size, Round(1), &[])?;
    }
    let plan = |round| {
        site.measure(round, &mut site.terraform(&["plan", "-out=saved", "-detailed-exitcode"]))
    };
    plan(Round(1))?;
    let check =
        |round| site.measure(round, &mut site.preapply(&["check", "-v", "--plan", "saved"]));
    let work = format!("`check --plan` of {} healthy objects", site.size);
    Ok(Comparison::new(
        work,
        "The plan that made the file",
        site.compare(site.long_runs(), check, plan)?,
    )
    .slower_by_at_most(0.25)
    .count("plans", |ours| ours.plans, 0..=0))
}
