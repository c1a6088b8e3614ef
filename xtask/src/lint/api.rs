//! The released examples stay as they were, so that `cargo check` proves that programs written
//! against a release still compile.

use std::fs;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::shell::root;

/// Each example of release 0.1.0 (commit e7352e3), with its SHA-256 there.
const RELEASED: &[(&str, &str)] = &[
    (
        "crates/preapply-kube/examples/wait_for_namespaces.rs",
        "86a3bc431998f968eac651adfcb5898af4c02f1bb937d9f6210e234842bac398",
    ),
    (
        "crates/preapply-tfstate/examples/edit_state.rs",
        "e29e02a4e773159dc8ab6bf084281df1afe779e6df8bc198d7f84ef3cd29ec01",
    ),
    (
        "crates/preapply/examples/check_and_repair.rs",
        "e10dabe8f4bd7f12c7c026abcdb8c5139b68f4598d3be12feaaa85b005a5a385",
    ),
    (
        "crates/preapply/examples/own_xtask.rs",
        "1027c75a9b1f5633166ce782ca9b2bb2cc53686ac1919f5d9719d7b838e7b40e",
    ),
];

pub(super) fn check() -> Result<()> {
    for (path, digest) in RELEASED {
        let text = fs::read_to_string(root().join(path))
            .with_context(|| format!("cannot read the released example {path}"))?;
        ensure!(
            format!("{:x}", Sha256::digest(text.replace("\r\n", "\n"))) == *digest,
            "{path} is released, and must compile unchanged. Restore it, and add a new example."
        );
    }
    Ok(())
}
