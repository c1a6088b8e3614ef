//! Findings as annotations on the lines that they are about.

use std::collections::HashMap;

use preapply::unstable::respell;
use preapply::{Finding, Status};

use crate::log::{self, Level};
use crate::repository::RootModule;
use crate::spelling::as_inputs;

/// GitHub shows no more of each level for a step. The summary and the report hold the rest.
const MAX_PER_LEVEL: usize = 10;

pub(crate) fn commands(findings: &[Finding], module: &RootModule) -> Vec<String> {
    let leveled = findings.iter().map(|f| (level(f), f));
    within_limit(leveled).map(|(level, finding)| command(level, finding, module)).collect()
}

fn level(finding: &Finding) -> Level {
    match finding.status {
        Status::Blocked => Level::Error,
        Status::Repaired => Level::Notice,
        _ => Level::Warning,
    }
}

fn within_limit<T>(items: impl Iterator<Item = (Level, T)>) -> impl Iterator<Item = (Level, T)> {
    let mut seen = HashMap::<Level, usize>::new();
    items.filter(move |(level, _)| {
        let count = seen.entry(*level).or_default();
        *count += 1;
        *count <= MAX_PER_LEVEL
    })
}

fn command(level: Level, finding: &Finding, module: &RootModule) -> String {
    let title = format!("{} ({})", finding.rule, finding.status);
    let place = finding
        .location
        .as_ref()
        .and_then(|at| Some((module.file(&at.file)?, at.line.to_string())));
    let mut properties = vec![("title", title.as_str())];
    if let Some((file, line)) = &place {
        properties.extend([("file", file.as_str()), ("line", line.as_str())]);
    }
    let subject = match &finding.address {
        Some(address) => format!("{address}: "),
        None => String::new(),
    };
    let message = format!("{subject}{}\n{}", finding.message, respell(&finding.help, as_inputs));
    log::command(level, &properties, &message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_warnings_do_not_crowd_out_an_error() {
        let items = (0..30).map(|n| (Level::Warning, n)).chain([(Level::Error, 30)]);
        let kept: Vec<_> = within_limit(items).map(|(_, n)| n).collect();
        assert_eq!(kept, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 30]);
    }
}
