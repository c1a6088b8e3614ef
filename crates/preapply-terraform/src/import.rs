//! Has the provider import objects, away from the user's configuration and state.
//!
//! In the user's module, any unknown `count` would fail the import.

use std::fs;

use preapply_core::unstable::hcl_string;
use serde_json::Value;

use crate::error::Error;
use crate::process::Streams;
use crate::shadow::{Shadow, write};
use crate::terraform::{Terraform, remove_variables};

impl Terraform {
    /// A state whose only entry is the object `id`, read through exactly this `kubeconfig`.
    pub async fn import(
        &self,
        resource_type: &str,
        id: &str,
        kubeconfig: &Value,
    ) -> Result<Vec<u8>, Error> {
        let shadow = Shadow::empty(self)?;
        let dir = shadow.empty_module(self)?;
        let source =
            self.provider.as_ref().and_then(|provider| provider.source.as_deref()).map(hcl_string);
        let required = source.map(|source| {
            format!(
                "terraform {{\n  required_providers {{\n    kubernetes = {{ source = {source} \
                 }}\n  }}\n}}\n"
            )
        });
        let module = format!(
            "{}provider \"kubernetes\" {{\n  config_path = \"kubeconfig\"\n}}\nresource {} \
             \"imported\" {{}}\n",
            required.unwrap_or_default(),
            hcl_string(resource_type),
        );
        write(&dir.join("main.tf"), module.as_bytes())?;
        write(&dir.join("kubeconfig"), kubeconfig.to_string().as_bytes())?;

        let mut command = shadow.enter(self.bare_command("import"));
        command.current_dir(dir).args(shadow.state_flags()).args([
            "-input=false",
            "-no-color",
            &format!("{resource_type}.imported"),
            id,
        ]);
        for prefix in ["KUBE_", "TF_ENCRYPTION"] {
            remove_variables(&mut command, prefix);
        }
        self.succeed(command, Streams::Quiet).await?;
        fs::read(shadow.state_file()).map_err(Error::io("read", &shadow.state_file()))
    }
}
