//! The forms of a report, by name.

use std::str::FromStr;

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
