//! `repair --out` and the apply, beside `import` blocks written by hand and the apply.

use std::fs;

use anyhow::{Result, ensure};
use preapply_tests::{PROVIDER, Package, Project};
use serde_json::{Map, json};

use super::measure::Sample;
use super::report::Comparison;
use super::site::{BLOCK_SIZE, Round, Site, accounts, namespace};

pub(super) const STATE: &str = "terraform.tfstate";

pub(super) fn accounts_by_blocks(site: &Site, is_approved: bool) -> Result<Comparison> {
    let block = |number| {
        let each = format!("toset(local.namespaces_{number})");
        import_block(&accounts(number), &each, "${each.key}/app")
    };
    let blocks: String = (0..site.size.div_ceil(BLOCK_SIZE)).map(block).collect();
    Ok(compare(site, &site.project, (site.size, "accounts"), &blocks, is_approved)?
        .slower_by_at_most(if is_approved { 1.3 } else { 1.8 }))
}

pub(super) fn manifests_by_blocks(site: &Site) -> Result<Comparison> {
    let project = Project::new(site.project.cluster, Package::TERRAFORM, PROVIDER)?.untuned();
    let config_map = |namespace: &str| {
        json!({
            "apiVersion": "v1", "kind": "ConfigMap",
            "metadata": {"name": "adopted", "namespace": namespace}, "data": {"colour": "blue"},
        })
    };
    let mut homes = Map::new();
    for home in (0..site.size.div_ceil(10)).map(namespace) {
        project.cluster.create(&format!("/api/v1/namespaces/{home}/configmaps"), config_map(&home));
        homes.insert(home, true.into());
    }
    let block = json!({"for_each": "${local.homes}", "manifest": config_map("${each.key}")});
    let root =
        json!({"locals": {"homes": homes}, "resource": {"kubernetes_manifest": {"m": block}}});
    project.write("main.tf.json", root.to_string());
    project.init();
    let id = "apiVersion=v1,kind=ConfigMap,namespace=${each.key},name=adopted";
    let blocks = import_block("kubernetes_manifest.m", "local.homes", id);
    Ok(compare(site, &project, (homes.len(), "manifests"), &blocks, false)?.slower_by_at_most(1.6))
}

/// `repair` from an empty state, which must end with `count` entries.
pub(super) fn adopt_all(
    site: &Site,
    project: &Project,
    count: usize,
    round: Round,
    flags: &[&str],
) -> Result<Sample> {
    forget_state(project)?;
    let mut repair = site.preapply(&["repair", "-v", "--adopt", "*"]);
    let sample = site.measure(round, repair.args(flags).current_dir(&project.dir))?;
    let adopted = project.read(STATE).matches("\"index_key\"").count();
    ensure!(adopted == count, "repair adopted {adopted} of {count} objects");
    Ok(sample)
}

pub(super) fn forget_state(project: &Project) -> Result<()> {
    let path = project.dir.join(STATE);
    if path.exists() {
        fs::remove_file(path)?;
    }
    Ok(())
}

fn compare(
    site: &Site,
    project: &Project,
    (count, kind): (usize, &str),
    blocks: &str,
    is_approved: bool,
) -> Result<Comparison> {
    let apply = |round, what| {
        site.measure(round, site.terraform(&["apply", what]).current_dir(&project.dir))
    };
    let ours = |round| {
        let mut flags = vec!["--out", "tfplan"];
        if is_approved {
            // The pipeline has made this plan anyway, so it is not timed.
            forget_state(project)?;
            project.terraform(&["plan", "-out=approved"]).exits(0);
            flags.extend(["--expect", "approved"]);
        }
        let repair = adopt_all(site, project, count, round, &flags)?;
        Ok(repair.then_apply(apply(round, "tfplan")?))
    };
    let peer = |round| {
        forget_state(project)?;
        let file = project.write("imports.tf", blocks);
        let sample = apply(round, "-auto-approve")?;
        fs::remove_file(file)?;
        Ok(sample)
    };
    let expect = if is_approved { " --expect" } else { "" };
    let work = format!("`repair{expect} --out` and apply, adopting {count} {kind}");
    Ok(Comparison::new(
        work,
        "`import` blocks and apply",
        site.compare(site.long_runs(), ours, peer)?,
    ))
}

fn import_block(resource: &str, each: &str, id: &str) -> String {
    format!("import {{\n  for_each = {each}\n  to = {resource}[each.key]\n  id = \"{id}\"\n}}\n")
}
