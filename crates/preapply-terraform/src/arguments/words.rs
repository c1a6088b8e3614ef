//! The syntax of `TF_CLI_ARGS`, which only resembles a shell's.
//!
//! Terraform knows no comments and expands nothing. A backslash escapes any character, also
//! between double quotes, and an operator such as `;` ends the line.

use std::mem;

/// What has been opened and not yet closed.
#[derive(Default)]
struct Open {
    single: bool,
    double: bool,
    backtick: bool,
    parenthesis: bool,
}

/// The words that Terraform reads in `line`; `None` if it refuses the line.
pub fn split(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut open) = (Vec::new(), None::<String>, Open::default());
    let mut characters = line.chars();
    while let Some(mut character) = characters.next() {
        let is_quoted = open.single || open.double;
        let is_bare = !(is_quoted || open.backtick || open.parenthesis);
        match character {
            '\\' if !open.single => character = characters.next()?,
            ' ' | '\t' | '\r' | '\n' if is_bare => {
                words.extend(word.take());
                continue;
            }
            '"' | '\'' if !open.parenthesis => {
                let (own, other) = match character {
                    '"' => (&mut open.double, open.single),
                    _ => (&mut open.single, open.double),
                };
                if !other {
                    *own = !*own;
                    word.get_or_insert_default();
                    continue;
                }
            }
            '`' if !is_quoted && !open.parenthesis => open.backtick = !open.backtick,
            ')' if !is_quoted && !open.backtick => open.parenthesis = !open.parenthesis,
            '(' if !is_quoted && !open.backtick => {
                let follows_dollar = word.as_ref().is_some_and(|word| word.ends_with('$'));
                if mem::replace(&mut open.parenthesis, true) || !follows_dollar {
                    return None;
                }
            }
            ';' | '&' | '|' | '<' | '>' if is_bare => {
                // The number before a redirection belongs to it.
                word.take_if(|word| {
                    character == '>' && word.starts_with(|c: char| c.is_ascii_digit())
                });
                break;
            }
            _ => {}
        }
        word.get_or_insert_default().push(character);
    }
    words.extend(word);
    (!(open.single || open.double || open.backtick || open.parenthesis)).then_some(words)
}

/// A line in which every release reads exactly these words.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted =
        words.into_iter().map(|word| format!("'{}'", word.as_ref().replace('\'', r"'\''")));
    quoted.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_as_terraform_splits_it() {
        let cases: &[(&str, &[&str])] = &[
            (" a\tb\r\nc ", &["a", "b", "c"]),
            (r#"a'b c'"d e" '' """#, &["ab cd e", "", ""]),
            (r#""a\b" 'a\b' a\ b"#, &["ab", r"a\b", "a b"]),
            ("a #b $c", &["a", "#b", "$c"]),
            ("a=`b c` d=$(e 'f')", &["a=`b c`", "d=$(e 'f')"]),
            ("a=b;c 'unclosed", &["a=b"]),
            ("a 2>b", &["a"]),
            ("'a&b' a\\|b", &["a&b", "a|b"]),
        ];
        for (line, words) in cases {
            assert_eq!(split(line).unwrap(), *words, "{line}");
            assert_eq!(split(&join(*words)).unwrap(), *words, "{line}");
        }
        for line in ["'a", "\"a", "a\\", "`a", "f(a)", "a)", "$(a", "$($(a))"] {
            assert_eq!(split(line), None, "{line}");
        }
    }
}
