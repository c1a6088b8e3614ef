//! The report for a pull request or a job summary.

use preapply_core::Finding;

use super::{Report, help_label, subject};

impl Report {
    /// The report as GitHub Markdown.
    pub fn to_markdown(&self) -> String {
        self.to_markdown_within(usize::MAX)
    }

    /// The same, leaving out the least urgent findings so as to fit in `max_bytes`. The verdict,
    /// and how much was checked, are always there.
    pub fn to_markdown_within(&self, max_bytes: usize) -> String {
        let (word, sentence) = self.verdict();
        let mut page = format!("**{word}:** {}\n", prose(&sentence));
        let left_out =
            |count| format!("\n{count} more left out for length. The JSON report has them all.\n");
        let last = self
            .coverage_line()
            .map(|line| format!("\n{}\n", markdown_text(&line)))
            .unwrap_or_default();
        let room = max_bytes.saturating_sub(left_out(usize::MAX).len() + last.len());

        let mut findings: Vec<&Finding> = self.findings.iter().collect();
        findings.sort_by_key(|finding| super::urgency(finding.status));
        let findings = findings.into_iter().map(item);
        let parts: Vec<String> = findings
            .chain(self.closing_lines().iter().map(|note| format!("\n{}\n", prose(note))))
            .collect();
        for (shown, part) in parts.iter().enumerate() {
            if page.len() + part.len() > room {
                return page + &left_out(parts.len() - shown) + &last;
            }
            page += part;
        }
        page + &last
    }
}

/// `text` as Markdown that shows just that: no formatting, HTML, link, mention or emoji.
pub fn markdown_text(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let starts_something = chars.peek().is_some_and(|next| !next.is_whitespace());
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => escaped.extend(['\\', c]),
            // GitHub finds these after it has read the escapes, so only a character between stops it.
            '@' | '#' | ':' if starts_something => {
                escaped.extend([c].into_iter().chain("&#8203;".chars()))
            }
            '.' if escaped.ends_with("www") => escaped.push_str("&#8203;."),
            '#' | '-' | '+' | '=' if escaped.trim_start().is_empty() => escaped.extend(['\\', c]),
            _ if c.is_control() => escaped.push(' '),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn item(finding: &Finding) -> String {
    let mut text = format!("\n- **{}** {}", finding.status, code(finding.rule.id()));
    text.extend(subject(finding).map(|subject| format!(" {}", code(&subject))));
    text.extend(
        finding.location.as_ref().map(|location| format!(" at {}", code(&location.to_string()))),
    );
    text + &passage("", &finding.message)
        + &passage(&format!("*{}:* ", help_label(finding)), &finding.help)
        + "\n"
}

/// A paragraph of a list item. Any lines after the first are something to copy, and go in a block.
fn passage(label: &str, text: &str) -> String {
    let Some((first, rest)) = text.split_once('\n') else {
        return format!("\n\n  {label}{}", prose(text));
    };
    let fence = fence(rest, 3);
    let block = super::text::inert(rest).replace('\n', "\n  ");
    format!("\n\n  {label}{}\n\n  {fence}\n  {block}\n  {fence}", prose(first))
}

/// A sentence in which backticks set off code.
fn prose(text: &str) -> String {
    if !text.matches('`').count().is_multiple_of(2) || text.contains("``") {
        return markdown_text(text);
    }
    text.split('`')
        .enumerate()
        .map(|(position, piece)| if position % 2 == 0 { markdown_text(piece) } else { code(piece) })
        .collect()
}

fn code(text: &str) -> String {
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{padding}{}{padding}{fence}", super::text::one_line(text))
}

/// More backticks than `text` has in a row, and at least `least`.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}
