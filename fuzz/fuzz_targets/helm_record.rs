//! Any record of a release is read or refused, and all that it holds can then be asked for.
#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_helm::unstable::{ChartFiles, read_payload};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A record may be plain JSON, so the fuzzer need not find its way through gzip.
    if let Ok(revision) = read_payload(BASE64_STANDARD.encode(bytes).as_bytes()) {
        let _ = (revision.rendering(), revision.manifest.objects(), revision.values.leaves());
        revision.edited_in(&ChartFiles::new());
    }
});
