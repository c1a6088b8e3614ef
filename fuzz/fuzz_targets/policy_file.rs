//! Any `preapply.toml` is read, or refused with one of its lines.
#![no_main]

use preapply::unstable::parse_policy_file;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = 1..=text.split('\n').count();
    match parse_policy_file(text) {
        Ok(all) => assert!(all.iter().all(|it| lines.contains(&it.location.as_ref().unwrap().line))),
        Err(error) => assert!(error.to_string().starts_with("preapply.toml:")),
    }
});
