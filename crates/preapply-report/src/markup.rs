//! Users' text as Markdown that does nothing, and that is the same text when it is copied.

use crate::inert::{inert, one_line};
use crate::pieces::{Piece, pieces};

/// `text` as Markdown that shows just that: no formatting, HTML, link, mention or emoji. A word
/// that GitHub would act on is set as code.
pub fn markdown_text(text: &str) -> String {
    let mut markdown = String::new();
    push_prose(&mut markdown, text);
    markdown
}

/// A sentence with its commands and flags set as code.
pub(crate) fn sentence(text: &str) -> String {
    let mut markdown = String::new();
    for piece in pieces(text) {
        match piece {
            Piece::Prose(prose) => push_prose(&mut markdown, prose),
            Piece::Code(text) | Piece::Flag(text) => push_code(&mut markdown, text),
        }
    }
    markdown
}

pub(crate) fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", one_line(text))
}

pub(crate) fn code_block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}\n{}\n{fence}", inert(text))
}

/// A block whose lines GitHub colours by their first character.
pub(crate) fn diff_block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}diff\n{}\n{fence}", inert(text))
}

/// `body`, which is Markdown, folded under `summary`, which is HTML.
pub(crate) fn details(summary: &str, body: &str) -> String {
    format!("\n<details><summary>{summary}</summary>\n\n{body}\n\n</details>\n")
}

/// Code where Markdown is not read. GitHub links nothing within it.
pub(crate) fn html_code(text: &str) -> String {
    let escaped = one_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<code>{escaped}</code>")
}

fn push_prose(markdown: &mut String, text: &str) {
    for word in one_line(text).split_inclusive(char::is_whitespace) {
        let stem = word.trim_end().trim_end_matches(['.', ',', ';', ':', ')']);
        let (opening, core) = stem.split_at(stem.len() - stem.trim_start_matches('(').len());
        // GitHub finds mentions, references, emoji and links after it has read any escapes.
        let is_live = core.contains(['@', '#', ':', '_', '['])
            || ["www.", "gh-"].iter().any(|start| core.to_lowercase().contains(start));
        if is_live {
            *markdown += opening;
            push_code(markdown, core);
            *markdown += &word[stem.len()..];
        } else {
            word.chars().for_each(|c| push_escaped(markdown, c));
        }
    }
}

fn push_escaped(markdown: &mut String, c: char) {
    match c {
        '&' => markdown.push_str("&amp;"),
        '<' => markdown.push_str("&lt;"),
        '>' => markdown.push_str("&gt;"),
        '\\' | '`' | '*' | ']' | '|' | '~' | '$' | '!' | '%' => markdown.extend(['\\', c]),
        // GitLab runs a line that begins with a slash.
        '-' | '+' | '=' | '/' if markdown.trim_start().is_empty() => markdown.extend(['\\', c]),
        _ => markdown.push(c),
    }
}

fn push_code(markdown: &mut String, text: &str) {
    // Two fences that touch would be read as one.
    if markdown.ends_with('`') {
        markdown.push(' ');
    }
    *markdown += &code(text);
}

/// More backticks than `text` has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    /// What a reader would copy, and the part of it that is not code.
    fn shown(markdown: &str) -> (String, String) {
        let (mut all, mut prose) = (String::new(), String::new());
        for event in Parser::new_ext(&format!("a {markdown} z"), Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Code(code) => (all, prose) = (all + &code, prose + " "),
                Event::Text(text) => (all, prose) = (all + &text, prose + &text),
                Event::Start(Tag::Paragraph) | Event::End(_) => {}
                markup => panic!("{markup:?} in {markdown}"),
            }
        }
        (all, prose)
    }

    #[test]
    fn what_github_would_act_on_is_code() {
        assert_eq!(
            markdown_text("- <b>ask</b> (@team), https://y.z or #1: a_b.c[0]. *\n`"),
            r"\- &lt;b&gt;ask&lt;/b&gt; (`@team`), `https://y.z` or `#1`: `a_b.c[0]`. \* \`"
        );
        assert_eq!(
            sentence(r#"Pass --adopt 'a.b["x: @y"]'."#),
            r#"Pass `--adopt 'a.b["x: @y"]'`."#
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(14),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_inert_and_can_be_copied(
            text in r"(--adopt '|www\.|[a é'`@#:_*<>&!()\[\]\\~.-]){0,16}"
        ) {
            for markdown in [markdown_text(&text), sentence(&text)] {
                let prose = shown(&markdown).1;
                prop_assert!(!prose.contains(['@', '#']) && !prose.contains(":a"), "{markdown}");
            }
            if one_line(&text) == text {
                prop_assert_eq!(shown(&markdown_text(&text)).0, format!("a {text} z"));
            }
        }
    }
}
