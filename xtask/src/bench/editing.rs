//! One edit to a large state file, beside `terraform state rm`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::report::{Comparison, megabytes};
use super::site::{Site, namespace};

const FILE: &str = "large.tfstate";
const NUMBER: &str = "@N@";

pub(super) fn one_entry(site: &Site) -> Result<Comparison> {
    let sandbox = site.project.sandbox.dir();
    let original = sandbox.join(FILE);
    write_state(&original, site.state_bytes)?;
    let bytes = fs::metadata(&original)?.len();
    let edit = |round, mut command: Command| {
        // Backups go with the folder.
        let folder = tempfile::tempdir_in(sandbox)?;
        let copy = folder.path().join(FILE);
        fs::copy(&original, &copy)?;
        // Or the command would pay for writing our copy to the disk.
        File::open(&copy)?.sync_all()?;
        let sample = site.measure(round, command.current_dir(folder.path()))?;
        ensure!(fs::metadata(&copy)?.len() != bytes, "the state was not edited");
        Ok(sample)
    };
    let id = format!("{}/app", namespace(0));
    let adopt = ["adopt", "--state", FILE, "kubernetes_service_account_v1.app", &id];
    let remove = ["state", "rm", "-state", FILE, "kubernetes_config_map_v1.settings_0"];
    let samples = site.compare(
        site.runs,
        |round| edit(round, site.preapply(&adopt)),
        |round| edit(round, site.terraform(&remove)),
    )?;
    fs::remove_file(&original)?;
    let work = format!("`adopt --state` on a state of {}", megabytes(bytes));
    Ok(Comparison::new(work, "`terraform state rm`", samples)
        .faster_by(5.0)
        .memory_within(3.0, bytes))
}

/// A state of config maps of about 3 kB each, laid out as Terraform writes it.
fn write_state(path: &Path, bytes: u64) -> Result<()> {
    let data: serde_json::Map<_, _> =
        (0..20).map(|key| (format!("setting-{key}"), "value ".repeat(12).into())).collect();
    let resource = json!({
        "mode": "managed",
        "type": "kubernetes_config_map_v1",
        "name": format!("settings_{NUMBER}"),
        "provider": "provider[\"registry.terraform.io/hashicorp/kubernetes\"]",
        "instances": [{
            "schema_version": 0,
            "attributes": {
                "id": format!("default/settings-{NUMBER}"),
                "binary_data": {},
                "data": data,
                "immutable": false,
                "metadata": [{
                    "annotations": {},
                    "labels": {"app": "settings"},
                    "name": format!("settings-{NUMBER}"),
                    "namespace": "default",
                    "resource_version": NUMBER,
                    "uid": format!("uid-{NUMBER}"),
                }],
            },
            "sensitive_attributes": [],
            "private": "bnVsbA==",
        }],
    });
    let template = format!("\n{resource:#}").replace('\n', "\n    ");
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(
        b"{\n  \"version\": 4,\n  \"terraform_version\": \"1.5.7\",\n  \"serial\": 1,\n  \
          \"lineage\": \"bench\",\n  \"outputs\": {},\n  \"resources\": [",
    )?;
    for number in 0..bytes.div_ceil(template.len() as u64) {
        let separator = if number == 0 { "" } else { "," };
        write!(file, "{separator}{}", template.replace(NUMBER, &number.to_string()))?;
    }
    file.write_all(b"\n  ]\n}\n")?;
    Ok(file.flush()?)
}
