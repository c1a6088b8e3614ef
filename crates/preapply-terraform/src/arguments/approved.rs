//! Plans with the arguments that an approved plan was made with.

use preapply_core::Address;
use serde_json::{Map, Value};

use super::Flag;
use crate::config;
use crate::error::Error;
use crate::terraform::Terraform;

impl Terraform {
    /// Gives an approved plan's `variables` to every later command, and a `-replace` for each
    /// address to every later plan. The values beat the environment, the defaults and automatic
    /// files, but not the user's own `-var` and `-var-file`.
    pub fn follow(
        &mut self,
        variables: &Map<String, Value>,
        replace: &[Address],
    ) -> Result<(), Error> {
        // For these a plan shows the default, whichever value it was made with.
        let ephemeral = config::ephemeral_variables(&self.dir, &self.engine)?;
        let mut values = variables.clone();
        values.retain(|name, _| !ephemeral.contains(name));
        if !values.is_empty() {
            // Strings in JSON are never templates, and each value is converted as it was before.
            let json = Value::Object(values).to_string();
            let file = self.scratch.keep("approved.tfvars.json".as_ref(), json.as_bytes())?;
            // The last flag wins, and those in the environment come first.
            self.args
                .0
                .insert(0, Flag { is_private: true, ..Flag::new("var-file", file.display()) });
        }
        self.args.0.extend(replace.iter().map(|address| Flag::new("replace", address)));
        Ok(())
    }
}
