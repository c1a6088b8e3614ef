//! Any file loads or is refused, and an edit that is offered leaves it loadable with the line set.
#![no_main]

use std::fs;

use preapply_config::unstable::{Configuration, insert};
use preapply_core::unstable::Automount;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let dir = tempfile::tempdir().unwrap();
    let name = if bytes.starts_with(b"{") { "main.tf.json" } else { "main.tf" };
    fs::write(dir.path().join(name), bytes).unwrap();
    let Ok(loaded) = Configuration::load(dir.path(), &[], false) else { return };

    for (address, block) in &loaded.config.resources {
        if let Automount::Omitted(_, Some(edit)) = &block.automount {
            insert(dir.path(), [edit]).unwrap();
            let edited = Configuration::load(dir.path(), &[], false).unwrap();
            assert_eq!(edited.config.resources[address].automount, Automount::Literal(true));
            return;
        }
    }
});
