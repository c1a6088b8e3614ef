//! What the dry run adds to `check`, beside kubectl's dry run of the same objects.

use anyhow::{Result, ensure};
use preapply_tests::{PROVIDER, Package, Project};
use serde_json::{Map, Value, json};

use super::measure::Sample;
use super::report::Comparison;
use super::site::{BLOCK_SIZE, Round, Site, namespace};

pub(super) fn typed(site: &Site) -> Result<Comparison> {
    let metadata = json!({"name": "settings", "namespace": "${each.key}"});
    let block = json!({"metadata": metadata, "data": {"colour": "blue"}});
    creates(site, "kubernetes_config_map_v1", &block)
}

pub(super) fn manifests(site: &Site) -> Result<Comparison> {
    creates(site, "kubernetes_manifest", &json!({"manifest": config_map("${each.key}")}))
}

fn creates(site: &Site, resource_type: &str, block: &Value) -> Result<Comparison> {
    let project = Project::new(site.project.cluster, Package::TERRAFORM, PROVIDER)?.untuned();
    let namespaces: Vec<_> = (0..site.size).map(namespace).collect();
    let blocks = namespaces.chunks(BLOCK_SIZE).enumerate().map(|(number, group)| {
        let mut block = block.clone();
        block["for_each"] = group.iter().map(|name| (name.clone(), json!(true))).collect();
        (format!("settings_{number}"), block)
    });
    let blocks: Map<_, _> = blocks.collect();
    project.write("main.tf.json", json!({"resource": {resource_type: blocks}}).to_string());
    project.init();
    let items: Vec<_> = namespaces.iter().map(|namespace| config_map(namespace)).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    let objects = project.write("../objects.json", list.to_string());

    let check = |round, flags: &[&str]| {
        site.measure(round, site.preapply(&["check", "-v", "-C"]).arg(&project.dir).args(flags))
    };
    let added = |round: Round| {
        let with = check(round, &[])?;
        ensure!(round.0 > 0 || with.requests >= site.size, "the dry run left writes out");
        if site.is_large {
            return Ok(with);
        }
        let without = check(round, &["--no-dry-run"])?;
        // Two plans differ by more than a dry run takes, so Terraform's time is left out.
        let wall = with.rest().saturating_sub(without.rest());
        Ok(Sample { wall, steps: Default::default(), ..with })
    };
    let kubectl = |round| {
        site.measure(round, site.kubectl(&["apply", "--dry-run=server", "-f"])?.arg(&objects))
    };
    let samples = site.compare(site.long_runs(), added, kubectl)?;
    let what = if site.is_large { "`check` of" } else { "What the dry run adds for" };
    let work = format!("{what} {} creates of `{resource_type}`", site.size);
    Ok(Comparison::new(work, "`kubectl apply --dry-run=server`", samples).slower_by_at_most(1.0))
}

fn config_map(namespace: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "settings", "namespace": namespace}, "data": {"colour": "blue"},
    })
}
