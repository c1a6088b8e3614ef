//! Any file that is given as a saved plan is read or refused.
#![no_main]

use std::io::{Cursor, Write};

use preapply_terraform::unstable::SavedPlan;
use zip::write::{SimpleFileOptions, ZipWriter};

const MEMBERS: [&str; 4] =
    ["tfplan", "tfconfig/modules.json", ".terraform.lock.hcl", "tfconfig/m-/main.tf"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Checksums would keep the fuzzer out of an archive, so the input is also packed into one.
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, part) in MEMBERS.iter().zip(bytes.split(|&byte| byte == 0xff)) {
        archive.start_file(*name, stored).unwrap();
        archive.write_all(part).unwrap();
    }
    for contents in [bytes, &archive.finish().unwrap().into_inner()] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, contents).unwrap();
        let _ = (SavedPlan::open(file.path()), SavedPlan::member(file.path(), "tfstate"));
    }
});
