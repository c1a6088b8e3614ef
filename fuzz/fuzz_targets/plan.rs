//! Any output of `show -json` is read or refused, and only a JSON document is ever read.
#![no_main]

use preapply_terraform::unstable::parse_plan;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if parse_plan(bytes).is_some() {
        assert!(parse_plan(&[bytes, b"}"].concat()).is_none());
        assert!(parse_plan(&[bytes, b"\n"].concat()).is_some());
    }
});
