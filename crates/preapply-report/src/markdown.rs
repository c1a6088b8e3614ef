//! The report for a pull request or a job summary.

use preapply_core::Finding;

use crate::changes::Section;
use crate::groups::{Group, groups};
use crate::markup::{code, code_block, diff_block, markdown_text, sentence};
use crate::report::{Report, subject, urgency};

impl Report {
    /// The report as GitHub Markdown.
    pub fn to_markdown(&self) -> String {
        self.to_markdown_within(usize::MAX)
    }

    /// The same, leaving out changes and then the least urgent findings, so as to fit in `max_bytes`. The verdict,
    /// and how much was checked, are always there.
    pub fn to_markdown_within(&self, max_bytes: usize) -> String {
        let paragraph = |text: String| format!("\n{}\n", sentence(&self.spell(&text)));
        let (word, verdict) = self.verdict();
        let mut page = format!("**{word}:** {}\n", sentence(&self.spell(&verdict)));
        page.extend(self.plan_line().map(paragraph));
        let left_out =
            |count| format!("\n{count} more left out for length. The JSON report has them all.\n");
        let last = self.coverage_line().map(paragraph).unwrap_or_default();
        let room = max_bytes.saturating_sub(left_out(usize::MAX).len() + last.len());

        let mut groups = groups(&self.findings);
        groups.sort_by_key(|group| urgency(group.first.status));
        let items = groups.iter().map(|group| (self.item(group), group.size));
        let notes = self.closing_lines().into_iter().map(|note| (paragraph(note), 1));
        let mut omitted = 0;
        for (part, size) in items.chain(notes) {
            if page.len() + part.len() > room {
                omitted += size;
            } else {
                page += &part;
            }
        }
        page.extend((omitted > 0).then(|| left_out(omitted)));
        // Values give way first, then lines.
        let room = room.saturating_sub(page.len());
        let whole: String = self.sections(true).iter().map(|it| section(it, usize::MAX)).collect();
        if whole.len() <= room {
            return page + &whole + &last;
        }
        let mut sections = self.sections(false);
        let share = room / sections.len().max(1);
        sections.retain(|it| section(it, 0).len() <= share);
        page.extend(sections.iter().map(|it| section(it, share - section(it, 0).len())));
        page + &last
    }

    fn item(&self, group: &Group<'_>) -> String {
        let first = group.first;
        let mut heading = format!("**{}** {}{}", first.status, code(first.rule.id()), place(first));
        heading.extend((group.size > 1).then(|| format!(", and {} more", group.size - 1)));
        let others = group.others.iter().map(|other| {
            let colon = if other.detail.is_empty() { "" } else { ":" };
            format!("-{}{colon} {}", place(other.finding), markdown_text(&other.detail))
        });
        let others: Vec<_> = others.chain(group.unlisted().map(|it| format!("- {it}"))).collect();
        let help = format!("*{}:* {}", group.help_label(), passage(&self.spell(&group.help)));
        let parts = [heading, passage(&self.spell(&first.message)), others.join("\n"), help];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        format!("\n- {}\n", textwrap::indent(&parts.join("\n\n"), "  ").trim_start())
    }
}

/// With as many of its lines as fit into `room`.
fn section(Section { address, totals, lines }: &Section, mut room: usize) -> String {
    let fits = |line: &&String| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
    let mut shown: Vec<&str> = lines.iter().take_while(fits).map(String::as_str).collect();
    shown.extend(
        (shown.len() < lines.len())
            .then_some("  The rest is left out for length. The JSON report has it all."),
    );
    format!("\n{}: {totals}\n\n{}\n", code(address), diff_block(&shown.join("\n")))
}

fn place(finding: &Finding) -> String {
    let subject = subject(finding).map(|subject| format!(" {}", code(&subject)));
    let location = finding.location.as_ref().map(|at| format!(" at {}", code(&at.to_string())));
    subject.into_iter().chain(location).collect()
}

/// Any lines after the first are something to copy, and go in a block.
fn passage(text: &str) -> String {
    match text.split_once('\n') {
        Some((first, rest)) => format!("{}\n\n{}", sentence(first), code_block(rest)),
        None => sentence(text),
    }
}
