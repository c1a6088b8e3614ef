//! What the engine itself tells of a plan's basis. Of an encrypted plan, nothing else can be read.

use std::collections::BTreeMap;
use std::path::Path;

use preapply_core::unstable::Plan;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Error;
use crate::process::Streams;
use crate::terraform::Terraform;

/// The configuration as `show -json` gives it. It has no locals, and of an expression that is not
/// constant only the references.
#[derive(Deserialize)]
pub(super) struct Outline {
    configuration: Value,
}

impl Terraform {
    pub(super) async fn outline(&self, file: &Path) -> Result<Outline, Error> {
        let mut show = self.command("show");
        show.args(["-json", "-no-color"]).arg(file);
        serde_json::from_slice(&self.succeed(show, Streams::Capture).await?).map_err(|_| {
            Error::Setup(format!("cannot read the configuration in {}; plan again", file.display()))
        })
    }
}

impl Outline {
    pub(super) fn is_sensitive(&self, variable: &str) -> bool {
        self.configuration["root_module"]["variables"][variable]["sensitive"] == true
    }

    /// Each resource and provider block, and the rest of each module.
    pub(super) fn blocks(&self) -> BTreeMap<String, Value> {
        let mut blocks = BTreeMap::new();
        blocks.insert("the provider blocks".into(), self.configuration["provider_config"].clone());
        collect(self.configuration["root_module"].clone(), "", &mut blocks);
        blocks
    }

    /// The blocks that `plan` may run a provisioner of whose arguments are not all shown.
    pub(super) fn computed_provisioners(&self, plan: &Plan) -> Vec<String> {
        let is_computed = |provisioner: &Value| {
            let mut arguments = provisioner["expressions"].as_object().into_iter().flatten();
            arguments.any(|(_, argument)| argument.get("constant_value").is_none())
        };
        let may_run = |name: &str| {
            let mut changes = plan.changes();
            changes.any(|(address, change)| {
                (change.action.creates() || change.action.destroys())
                    && address.block().to_string() == name
            })
        };
        let blocks = self.blocks().into_iter().filter(|(name, block)| {
            block["provisioners"].as_array().into_iter().flatten().any(is_computed) && may_run(name)
        });
        blocks.map(|(name, _)| name).collect()
    }
}

fn collect(mut module: Value, prefix: &str, blocks: &mut BTreeMap<String, Value>) {
    let mut take = |name| module.as_object_mut().and_then(|fields| fields.remove(name));
    let (resources, calls) = (take("resources"), take("module_calls"));
    if let Some(Value::Array(resources)) = resources {
        for resource in resources {
            let address = resource["address"].as_str().unwrap_or_default();
            blocks.insert(format!("{prefix}{address}"), resource);
        }
    }
    if let Some(Value::Object(calls)) = calls {
        for (name, mut call) in calls {
            let called = call.get_mut("module").map(Value::take).unwrap_or_default();
            collect(called, &format!("{prefix}module.{name}."), blocks);
            blocks.insert(format!("{prefix}module.{name}"), call);
        }
    }
    let owner = prefix.strip_suffix('.').unwrap_or("the root module");
    blocks.insert(format!("the variables or outputs of {owner}"), module);
}
