//! The lines at the bottom of a terminal that say how far each address of an apply is.

use std::collections::BTreeMap;

use anstyle::Style;

const MOST_LINES: usize = 10;

/// They are drawn anew only when something is printed, and never by a timer: a credential plugin may
/// have put a prompt below them.
#[derive(Default)]
pub(super) struct Progress {
    by_address: BTreeMap<String, String>,
    /// How many lines are on the screen.
    drawn: usize,
}

impl Progress {
    /// Takes in `ADDRESS: TEXT`. With no text, that address's line goes.
    pub(super) fn update(&mut self, message: &str) {
        match message.rsplit_once(": ") {
            Some((address, "")) => drop(self.by_address.remove(address)),
            Some((address, text)) => drop(self.by_address.insert(address.into(), text.into())),
            None => {}
        }
    }

    /// What to print so that `above` stands where the lines were, and they follow it.
    pub(super) fn redraw(&mut self, above: &str, width: usize) -> String {
        let erase =
            if self.drawn > 0 { format!("\x1b[{}A\x1b[J", self.drawn) } else { String::new() };
        // A line that wraps would not be erased whole, so a long address loses its start.
        let line = |(address, text): (&String, &String)| {
            let line = Vec::from_iter(format!("{address}: {text}").chars());
            String::from_iter(&line[line.len().saturating_sub(width.saturating_sub(3))..])
        };
        let mut lines = Vec::from_iter(self.by_address.iter().take(MOST_LINES).map(line));
        let more = self.by_address.len() - lines.len();
        lines.extend((more > 0).then(|| format!("and {more} more")));
        self.drawn = lines.len();
        let bold = Style::new().bold();
        erase
            + above
            + &lines.iter().map(|it| format!("  {bold}{it}{bold:#}\n")).collect::<String>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_lines_are_erased() {
        let mut progress = Progress::default();
        assert_eq!(progress.redraw("first\n", 80), "first\n");
        progress.update("a.long_name: 1 of 2 ready");
        assert_eq!(progress.redraw("", 21), "  \x1b[1mname: 1 of 2 ready\x1b[0m\n");
        progress.update("a.long_name: ");
        assert_eq!(progress.redraw("second\n", 80), "\x1b[1A\x1b[Jsecond\n");
        assert_eq!(progress.redraw("third\n", 80), "third\n");
    }
}
