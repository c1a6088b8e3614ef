//! A pattern and an address, one a line. Only a star lets a pattern cover more than it names.

#![no_main]

use preapply_core::Address;
use preapply_core::unstable::Pattern;

libfuzzer_sys::fuzz_target!(|lines: &str| {
    let Some((text, address)) = lines.split_once('\n') else { return };
    let (Ok(pattern), Ok(address)) = (text.parse::<Pattern>(), address.parse::<Address>()) else {
        return;
    };
    assert_eq!(pattern.names(&address), text.parse().as_ref() == Ok(&address));
    let printed = address.to_string();
    let by_star = text.contains('*') && covers(text.as_bytes(), printed.as_bytes());
    assert_eq!(pattern.matches(&address), pattern.names(&address) || by_star);
});

/// A reference by another method: which prefixes of `text` each prefix of `pattern` matches.
fn covers(pattern: &[u8], text: &[u8]) -> bool {
    let mut ends = vec![false; text.len() + 1];
    ends[0] = true;
    for &byte in pattern {
        let first = ends.iter().position(|&matches| matches);
        let step = |end: usize| match byte {
            b'*' => first.is_some_and(|first| first <= end),
            _ => end > 0 && ends[end - 1] && text[end - 1] == byte,
        };
        ends = (0..=text.len()).map(step).collect();
    }
    ends[text.len()]
}
