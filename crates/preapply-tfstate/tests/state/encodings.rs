//! State files as people save them.

use preapply_tfstate::{Entry, Error, State};

use crate::samples::*;

fn encodings(text: &str) -> [(&'static str, Vec<u8>); 4] {
    let marked = format!("\u{feff}{text}");
    [
        ("UTF-8", text.into()),
        ("UTF-16 LE", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16 BE", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("UTF-8 with a mark", marked.into()),
    ]
}

fn edited(bytes: Vec<u8>) -> Exact {
    let mut state = State::parse(bytes).unwrap();
    state.put(&address("t.a[0]"), PROVIDER, Entry::parse("{}").unwrap()).unwrap();
    state.rename(&[(address("t.a"), address("t.b"))]).unwrap();
    let text = written(&state);
    assert!(text.starts_with('{') && text.contains(CANARY), "Terraform reads only plain UTF-8");
    exact(&text)
}

#[test]
fn every_encoding_and_layout_gives_the_same_result() {
    let expected = edited(PRETTY.into());
    let minified: String = PRETTY.split_whitespace().collect();
    for layout in [PRETTY.into(), PRETTY.replace('\n', "\r\n"), format!("\n {PRETTY}"), minified] {
        for (encoding, bytes) in encodings(&layout) {
            assert_eq!(edited(bytes), expected, "{encoding}");
        }
    }
}

#[test]
fn a_file_cut_off_at_any_byte_is_refused() {
    for (encoding, bytes) in encodings(PRETTY.trim_end()) {
        for length in 4..bytes.len() {
            let error = State::parse(bytes[..length].into()).unwrap_err();
            let is_named = match encoding_rs::UTF_8.decode(&bytes[..length]) {
                (_, _, true) => matches!(error, Error::Encoding),
                _ => matches!(error, Error::Truncated { .. }),
            };
            assert!(is_named, "{encoding} at {length}: {error}");
        }
    }
}

#[test]
fn other_encodings_are_refused_and_never_guessed() {
    let latin_1 = PRETTY.replace('😀', "").chars().map(|c| u8::try_from(c).unwrap()).collect();
    let ascii = PRETTY.replace(CANARY, "");
    let unmarked = |to_bytes: fn(u16) -> [u8; 2]| ascii.encode_utf16().flat_map(to_bytes).collect();
    let stray_byte = [PRETTY.as_bytes(), &[0xff]].concat();
    for bytes in [latin_1, stray_byte] {
        assert!(matches!(State::parse(bytes), Err(Error::Encoding)));
    }
    for bytes in [unmarked(u16::to_le_bytes), unmarked(u16::to_be_bytes)] {
        assert!(matches!(State::parse(bytes), Err(Error::Syntax { .. })));
    }
}
