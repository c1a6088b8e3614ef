//! Quoting, so that users' text stays text, and other small work on text.

use std::fmt::Display;

use regex::Regex;

/// Compiles a pattern that is written in the source.
///
/// # Panics
///
/// If it is not valid.
pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// An HCL string literal with no template in it.
pub fn hcl_string(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut chars = text.chars().peekable();
    let mut previous = None;
    while let Some(c) = chars.next() {
        match c {
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '"' | '\\' => quoted.extend(['\\', c]),
            // HCL parsers disagree on `$$${`, so a run of markers ends in a code point instead.
            '{' if matches!(previous, Some('$' | '%')) => quoted.push_str("\\u007b"),
            '$' | '%' if chars.peek() == Some(&'{') && previous != Some(c) => {
                chars.next();
                quoted.extend([c, c, '{']);
                previous = None;
                continue;
            }
            _ if is_unprintable(c) => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
        previous = Some(c);
    }
    quoted.push('"');
    quoted
}

/// Whether `c` acts on a terminal, or turns the text around it, instead of being shown.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One word of a POSIX shell command line.
pub fn shell_word(word: impl Display) -> String {
    let word = word.to_string();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./=:@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Whether `output` holds any of the phrases, wherever Terraform wrapped its lines.
pub fn mentions(output: &str, phrases: &[&str]) -> bool {
    let unwrapped = output.split_whitespace().collect::<Vec<_>>().join(" ");
    phrases.iter().any(|phrase| unwrapped.contains(phrase))
}

/// `a`, `a and b`, `a, b and c`.
pub fn listing(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// The same with the first `most` items, and then how many more there are.
pub fn short_listing(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if items.len() > most + 1 {
        let more = items.split_off(most).len();
        items.push(format!("{more} more"));
    }
    listing(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hcl_strings_hold_no_template() {
        assert_eq!(hcl_string("a\"b\\\n"), r#""a\"b\\\n""#);
        assert_eq!(hcl_string("${x} %{y} $z"), r#""$${x} %%{y} $z""#);
        assert_eq!(hcl_string("$${x}"), r#""$$\u007bx}""#);
    }

    #[test]
    fn shell_words_are_quoted_only_when_needed() {
        assert_eq!(shell_word("a.b_c"), "a.b_c");
        assert_eq!(shell_word(r#"a["it's"]"#), r#"'a["it'\''s"]'"#);
    }
}
