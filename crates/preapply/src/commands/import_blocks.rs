//! `check --import-blocks`: the adoptions and renames as configuration, for the apply to make.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use preapply_core::unstable::{Config, Proposal, Repair, StateEdit, hcl_string};
use preapply_core::{Address, ObjectId, Status};
use preapply_engine::unstable::Secrets;
use preapply_providers::unstable::provider_of;
use preapply_terraform::unstable::{Engine, Terraform};

use super::outputs::{IMPORT_HEADER, Output};
use crate::Error;

pub(super) struct ImportBlocks {
    name: PathBuf,
    path: PathBuf,
    /// What an earlier run wrote. Its blocks hide their own findings, so they must be kept.
    text: String,
    engine: Engine,
}

impl ImportBlocks {
    pub(super) fn open(name: &Path, terraform: &Terraform) -> Result<Self, Error> {
        let refuse =
            |why: &str| Err(Error::Input(format!("--import-blocks {}: {why}", name.display())));
        if !terraform.engine.is_at_least(1, 5) {
            return refuse("import blocks need Terraform 1.5 or later; use `preapply repair`");
        } else if name.extension().is_some_and(|extension| extension == "json") {
            return refuse("the blocks are written in native syntax; name a .tf file");
        }
        let path = Output::ImportBlocks.path(&terraform.dir, name)?;
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text.map_err(Error::io("read", name))?,
        };
        Ok(Self { name: name.into(), path, text, engine: terraform.engine.clone() })
    }

    /// Adds a block for each repair that one can make, and returns a note for the report.
    pub(super) fn write(
        self,
        proposals: &[Proposal],
        config: &Config,
        secrets: &Secrets,
    ) -> Result<String, Error> {
        let (mut blocks, mut left) = (BTreeSet::new(), 0);
        for proposal in
            proposals.iter().filter(|proposal| proposal.finding.status == Status::Repairable)
        {
            match (&proposal.repairs[..], &proposal.finding.object) {
                // The block would put a sensitive name in a file that gets committed.
                (_, Some(object)) if secrets.hide(&object.path()) != object.path() => left += 1,
                ([Repair::State(StateEdit::Adopt(entry))], _) => {
                    blocks.extend(import(&entry.address, &entry.object))
                }
                ([Repair::State(StateEdit::Move { from, to, .. })], Some(object))
                    if self.can_forget(from, config) =>
                {
                    blocks.extend(import(to, object).into_iter().chain([self.removed(from)]));
                }
                _ => left += 1,
            }
        }
        let existing = self.text.replace("\r\n", "\n");
        let written: BTreeSet<&str> = existing.split("\n\n").map(str::trim).collect();
        blocks.retain(|block| !written.contains(block.as_str()));

        let name = self.name.display();
        let mut note = format!("There is no block to add to {name}.");
        if !blocks.is_empty() {
            let start =
                if self.text.trim().is_empty() { IMPORT_HEADER } else { self.text.trim_end() };
            let text =
                blocks.iter().fold(format!("{start}\n"), |text, block| text + "\n" + block + "\n");
            fs::write(&self.path, text).map_err(Error::io("write", &self.name))?;
            note = format!("The blocks for the apply are in {name}.");
        }
        if left > 0 {
            note += &format!(" No block can stand in for {left} of the repairs.");
        }
        Ok(note)
    }

    /// A `removed` block covers every instance, and conflicts with a resource or `moved` block.
    fn can_forget(&self, address: &Address, config: &Config) -> bool {
        self.engine.is_at_least(1, 7)
            && config.resource(address).is_none()
            && config.destination(address) == *address
    }

    fn removed(&self, address: &Address) -> String {
        // Until 1.10, OpenTofu always forgets, and refuses to be told so.
        let is_implied = self.engine.is_opentofu && !self.engine.is_at_least(1, 10);
        let lifecycle = if is_implied { "" } else { "  lifecycle {\n    destroy = false\n  }\n" };
        format!("removed {{\n  from = {}\n{lifecycle}}}", address.block())
    }
}

fn import(address: &Address, object: &ObjectId) -> Option<String> {
    let id = provider_of(address.resource_type())?
        .adopts()?
        .import_id(address.resource_type(), object)?;
    let caution = if object.is_release() {
        "  # The plan of this import prints the release's live values.\n"
    } else {
        ""
    };
    Some(format!("import {{\n{caution}  to = {address}\n  id = {}\n}}", hcl_string(&id)))
}
