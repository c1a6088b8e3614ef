//! The report for a pull request or a job summary.

use preapply_core::Finding;

use crate::changes::Section;
use crate::groups::{Group, groups};
use crate::markup::{code, code_block, details, diff_block, html_code, markdown_text, sentence};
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
        let room = room.saturating_sub(page.len());
        let (changes, room) = self.changes_within(room);
        page + &changes + &last + &self.unchecked_within(room)
    }

    /// Values give way first, then what is folded, then lines. It returns the room that is left.
    fn changes_within(&self, mut room: usize) -> (String, usize) {
        let whole = |sections: &[Section]| {
            let open = sections.iter().map(|it| removals(it, usize::MAX));
            String::from_iter(open.chain(sections.iter().map(folded)))
        };
        let with_values = whole(&self.sections(true));
        if let Some(left) = room.checked_sub(with_values.len()) {
            return (with_values, left);
        }
        let (sections, mut page) = (self.sections(false), String::new());
        let share = room / sections.iter().filter(|it| !it.removals.is_empty()).count().max(1);
        let open =
            sections.iter().map(|it| removals(it, share.saturating_sub(removals(it, 0).len())));
        for part in open.chain(sections.iter().map(folded)) {
            if let Some(left) = room.checked_sub(part.len()) {
                (page, room) = (page + &part, left);
            }
        }
        (page, room)
    }

    fn unchecked_within(&self, room: usize) -> String {
        let groups = self.unchecked_groups();
        let list = groups.iter().map(|it| format!("- {}", sentence(&self.spell(&it.sentences()))));
        let summary = format!("{} unchecked, and why", self.unchecked.len());
        let part = details(&summary, &Vec::from_iter(list).join("\n"));
        if groups.is_empty() || part.len() > room { String::new() } else { part }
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

/// What a release deletes or replaces stays in sight, with as many lines as fit into `room`.
fn removals(Section { address, totals, removals, .. }: &Section, mut room: usize) -> String {
    if removals.is_empty() {
        return String::new();
    }
    let fits = |line: &&String| room.checked_sub(line.len() + 1).map(|left| room = left).is_some();
    let mut shown: Vec<&str> = removals.iter().take_while(fits).map(String::as_str).collect();
    shown.extend(
        (shown.len() < removals.len())
            .then_some("  The rest is left out for length. The JSON report has it all."),
    );
    format!("\n{}: {totals}\n\n{}\n", code(address), diff_block(&shown.join("\n")))
}

fn folded(Section { address, totals, removals, rest }: &Section) -> String {
    let what = if removals.is_empty() { totals } else { "its other changes" };
    match rest.is_empty() {
        true => String::new(),
        false => details(&format!("{}: {what}", html_code(address)), &diff_block(&rest.join("\n"))),
    }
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
