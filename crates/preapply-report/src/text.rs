//! The report for a terminal or a log.

use std::cmp::Reverse;

use anstyle::{AnsiColor, Style};
use preapply_core::Status;

use crate::changes::Section;
use crate::groups::{Group, Other, groups};
use crate::inert::{inert, one_line};
use crate::pieces::{Piece, pieces};
use crate::report::{Outcome, Report, subject, urgency};

/// Paints text, or leaves it plain.
#[derive(Clone, Copy)]
struct Brush {
    is_coloured: bool,
}

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

impl Report {
    /// The report as plain text. No line of it can be a GitHub workflow command.
    pub fn to_text(&self) -> String {
        self.render_text(false, None)
    }

    /// The changes and the findings, with no verdict.
    #[doc(hidden)]
    pub fn render_findings(&self, is_coloured: bool, width: Option<usize>) -> String {
        let brush = Brush { is_coloured };
        // The most urgent come last, next to the prompt.
        let mut groups = groups(&self.findings);
        groups.sort_by_key(|group| Reverse(urgency(group.first.status)));
        let mut text: String =
            self.sections(true).iter().map(|it| section_text(it, brush) + "\n").collect();
        text.extend(groups.iter().map(|group| self.group_text(group, brush, width) + "\n"));
        text
    }

    /// Wraps sentences at `width`, if there is one.
    #[doc(hidden)]
    pub fn render_text(&self, is_coloured: bool, width: Option<usize>) -> String {
        let (brush, mut text) = (Brush { is_coloured }, self.render_findings(is_coloured, width));
        let (word, sentence) = self.verdict();
        let status = match self.outcome() {
            Outcome::Blocked | Outcome::Error | Outcome::Failed => Status::Blocked,
            Outcome::Applied => Status::Repaired,
            Outcome::Repairable => Status::Repairable,
            Outcome::Ready | Outcome::Repaired if word == "Ready" => Status::Repaired,
            Outcome::Ready | Outcome::Repaired => Status::Warning,
        };
        text += &paragraph(
            &brush.paint(colour(status), &format!("{word}: ")),
            word.len() + 2,
            &self.spell(&sentence),
            width,
        );
        let notes = self.plan_line().into_iter().chain(self.closing_lines());
        let lead = if self.unchecked.is_empty() { "" } else { " Unchecked:" };
        let notes = notes.chain(self.coverage_line().map(|it| it + lead));
        text.extend(notes.map(|note| paragraph("", 0, &self.spell(&note), width)));
        for group in self.unchecked_groups() {
            text += &paragraph("  - ", 4, &self.spell(&group.sentences()), width);
        }
        text
    }

    fn group_text(&self, group: &Group<'_>, brush: Brush, width: Option<usize>) -> String {
        let finding = group.first;
        let mut text =
            brush.paint(colour(finding.status), &format!("{}[{}]", finding.status, finding.rule));
        text.extend(subject(finding).map(|subject| brush.paint(BOLD, &format!(" {subject}"))));
        text.extend((group.size > 1).then(|| format!(" and {} more", group.size - 1)));
        text.push('\n');
        let label = |name: &str| brush.paint(DIM, &format!("{name:>6}  "));
        if let Some(location) = &finding.location {
            let source = self
                .source_lines
                .get(location)
                .map(|source| brush.paint(DIM, &format!("  {source}")));
            text += &format!(
                "{}{}{}\n",
                label("at"),
                one_line(&location.to_string()),
                source.unwrap_or_default()
            );
        }
        text += &paragraph(&label("what"), 8, &self.spell(&finding.message), width);
        let others = group.others.iter().map(|Other { finding: other, detail }| {
            let elsewhere = other.location.as_ref().filter(|_| other.location != finding.location);
            let parts =
                [subject(other), elsewhere.map(|at| format!("({at})")), Some(detail.clone())];
            one_line(parts.into_iter().flatten().collect::<Vec<_>>().join("  ").trim())
        });
        for (position, line) in others.chain(group.unlisted()).enumerate() {
            text += &paragraph(&label(if position == 0 { "also" } else { "" }), 8, &line, width);
        }
        text + &paragraph(&label(group.help_label()), 8, &self.spell(&group.help), width)
    }
}

fn section_text(Section { address, totals, removals, rest }: &Section, brush: Brush) -> String {
    let line = |line: &String| {
        let style = match line.chars().next() {
            Some('-') => AnsiColor::Red.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('!') => AnsiColor::Yellow.on_default(),
            _ => Style::new(),
        };
        format!("  {}\n", brush.paint(style, line))
    };
    format!(
        "{}: {totals}\n{}",
        brush.paint(BOLD, address),
        removals.iter().chain(rest).map(line).collect::<String>()
    )
}

impl Brush {
    fn paint(self, style: Style, text: &str) -> String {
        let style = if self.is_coloured { style } else { Style::new() };
        format!("{style}{}{style:#}", one_line(text))
    }
}

fn colour(status: Status) -> Style {
    let colour = match status {
        Status::Blocked => AnsiColor::Red,
        Status::Repairable => AnsiColor::Cyan,
        Status::Repaired => AnsiColor::Green,
        _ => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

/// `text` after a `label` that is `indent` columns wide, with its later lines set in as far.
fn paragraph(label: &str, indent: usize, text: &str, width: Option<usize>) -> String {
    // What may be copied is kept whole: words, code, and any lines after the first.
    let text = inert(text);
    let (sentence, block) = text.split_at(text.find('\n').unwrap_or(text.len()));
    let glued = pieces(sentence).into_iter().map(|piece| match piece {
        Piece::Prose(prose) => prose.into(),
        Piece::Code(code) => format!("`{}`", code.replace(' ', "\0")),
        Piece::Flag(flag) => flag.replace(' ', "\0"),
    });
    let options = textwrap::Options::new(
        width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(30)),
    )
    .break_words(false)
    .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let wrapped =
        inert(&(textwrap::fill(&glued.collect::<String>(), options).replace('\0', " ") + block));
    format!("{label}{}\n", wrapped.replace('\n', &format!("\n{:indent$}", "")))
}
