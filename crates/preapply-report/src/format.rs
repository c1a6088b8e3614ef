//! The forms of a report, by name.

use std::str::FromStr;
use std::sync::LazyLock;

use preapply_core::unstable::pattern;
use regex::Regex;

use crate::report::Report;

/// A form of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For a terminal or a log.
    Text,
    /// For programs.
    Json,
    /// For a comment or a job summary.
    Markdown,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// GitLab's code quality report.
    Gitlab,
}

/// Text that is not the name of a format.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no format is called `{0}`; use text, json, markdown, sarif or gitlab")]
pub struct UnknownFormat(String);

/// How a report begins in each format, or for text and Markdown its verdict.
static REPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)\A\{\s*"format_version":\s*1,\s*"outcome" | \A\{\s*"\$schema":\s*"[^"]*sarif
        | \A\[\s*(\]|\{\s*"check_name") | (?m)^(\*\*)?(Ready(,\ with[^:]*)?|Repairable|Blocked|Error):"#,
    )
});

/// Whether `text` is a report in any format.
pub fn is_report(text: &str) -> bool {
    REPORT.is_match(text)
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Self, UnknownFormat> {
        Ok(match name {
            "text" => Self::Text,
            "json" => Self::Json,
            "markdown" => Self::Markdown,
            "sarif" => Self::Sarif,
            "gitlab" => Self::Gitlab,
            _ => return Err(UnknownFormat(name.into())),
        })
    }
}

impl Report {
    /// The report in `format`, without colours.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => self.to_text(),
            Format::Json => self.to_json(),
            Format::Markdown => self.to_markdown(),
            Format::Sarif => self.to_sarif(),
            Format::Gitlab => self.to_gitlab(),
        }
    }
}

#[cfg(test)]
mod tests {
    use preapply_core::{Finding, Rule, Status};

    use super::*;

    #[test]
    fn a_report_is_known_again_in_every_format() {
        let with = |status| Report::new(vec![Finding::new(Rule::Refused, status, "a", "b")]);
        let failed = Report { error: Some("why".into()), ..Report::default() };
        let found =
            [Status::Warning, Status::Repairable, Status::Repaired, Status::Blocked].map(with);
        for report in found.into_iter().chain([failed, Report::default()]) {
            for format in ["text", "json", "markdown", "sarif", "gitlab"] {
                let text = report.render(format.parse().unwrap());
                assert!(is_report(&text), "{text}");
            }
        }
        for other in ["colour: blue", r#"{"version": 4, "outcome": 1}"#, "[1]", "# Ready: not yet"]
        {
            assert!(!is_report(other), "{other}");
        }
    }
}
