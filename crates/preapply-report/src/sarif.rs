//! The report as SARIF 2.1.0, with all that GitHub's code scanning requires.

use std::collections::BTreeSet;
use std::env;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use preapply_core::{Rule, Status};
use serde_json::{Value, json};

use crate::annotations::Annotation;
use crate::json::pretty;
use crate::report::Report;

/// GitHub refuses a run with more.
const MOST_RESULTS: usize = 25_000;
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl Report {
    pub(crate) fn to_sarif(&self) -> String {
        let mut annotations = self.annotations();
        annotations.truncate(MOST_RESULTS);
        let rules: BTreeSet<Rule> = annotations.iter().map(|it| it.finding.rule).collect();
        let driver = json!({"name": "preapply", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules.into_iter().map(describe))});
        let run = json!({
            "tool": {"driver": driver},
            // Results replace those of an earlier run with the same id.
            "automationDetails": {"id": format!("preapply/{}/", self.analysis()).replace("//", "/")},
            "invocations": [{"executionSuccessful": self.error.is_none(), "exitCode": self.exit_code()}],
            "results": Value::from_iter(annotations.iter().map(result)),
        });
        pretty(
            &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
        )
    }
}

fn describe(rule: Rule) -> Value {
    json!({
        "id": rule.id(),
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": rule.summary()},
        "help": {"text": format!("`preapply explain {rule}` describes this rule."), "markdown": rule.explanation()},
    })
}

fn result(annotation: &Annotation<'_>) -> Value {
    let Annotation { finding, path, line, text, fingerprint } = annotation;
    let level = match finding.status {
        Status::Blocked => "error",
        Status::Repaired => "note",
        _ => "warning",
    };
    let uri = utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string();
    json!({
        "ruleId": finding.rule.id(),
        "level": level,
        // Even plain text has links in SARIF.
        "message": {"text": text.replace("](", "] (")},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}],
        // `upload-sarif` fills in `primaryLocationLineHash`, and warns of any that is not its own.
        "partialFingerprints": {"preapplyFinding/v1": fingerprint},
    })
}
