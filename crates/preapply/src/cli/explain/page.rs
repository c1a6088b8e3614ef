//! A rule's page, laid out for a terminal.

use std::mem::take;

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::cli::Screen;

const DEFAULT_WIDTH: usize = 80;

pub(super) fn render(markdown: &str, screen: Screen) -> String {
    let style = |style| if screen.is_coloured { style } else { Style::new() };
    let (bold, code) = (style(Style::new().bold()), style(AnsiColor::Cyan.on_default()));
    let fill = |text: &str, first: &str, later: &str| {
        let options = textwrap::Options::new(screen.width.unwrap_or(DEFAULT_WIDTH))
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(first)
            .subsequent_indent(later);
        textwrap::fill(text, options).replace('\0', " ") + "\n"
    };

    let (mut page, mut text) = (String::new(), String::new());
    let (mut cells, mut headings) = (Vec::new(), Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Text(words) => text += &words,
            Event::SoftBreak => text.push(' '),
            // The NULs keep a command on one line.
            Event::Code(it) if screen.is_coloured => {
                text += &format!("{code}{}{code:#}", it.replace(' ', "\0"));
            }
            Event::Code(it) => text += &format!("`{}`", it.replace(' ', "\0")),
            Event::End(TagEnd::Heading(_)) => {
                page += &format!("{bold}{}{bold:#}\n\n", take(&mut text))
            }
            Event::End(TagEnd::Paragraph) => page += &(fill(&take(&mut text), "", "") + "\n"),
            Event::End(TagEnd::CodeBlock) => {
                page += &(textwrap::indent(&take(&mut text), "    ") + "\n");
            }
            Event::End(TagEnd::Item) | Event::Start(Tag::List(_)) if !text.is_empty() => {
                page += &fill(&take(&mut text), "  - ", "    ");
            }
            Event::End(TagEnd::TableCell) => cells.push(take(&mut text)),
            Event::End(TagEnd::TableHead) => headings = take(&mut cells),
            // Cells are sentences, which need more room than a column has.
            Event::End(TagEnd::TableRow) => {
                for (column, (heading, cell)) in headings.iter().zip(take(&mut cells)).enumerate() {
                    page += &match column {
                        0 => fill(&cell, "  - ", "    "),
                        _ => fill(&format!("{heading}: {cell}"), "      ", "      "),
                    };
                }
            }
            Event::End(TagEnd::List(_) | TagEnd::Table) => page.push('\n'),
            _ => {}
        }
    }
    page.trim_end().to_owned() + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_goes_and_commands_stay_whole() {
        let markdown = "# T\n\nOne **two**\n[three](x.md) `a b c d e`.\n\n```text\nx  y\n```\n\n\
                        | A | B |\n|---|---|\n| c | d |\n\n- e\n- f\n";
        assert_eq!(
            render(markdown, Screen { is_coloured: false, width: Some(18) }),
            "T\n\nOne two three\n`a b c d e`.\n\n    x  y\n\n  - c\n      B: d\n\n  - e\n  - f\n"
        );
    }
}
