//! The report as GitLab's code quality widget reads it.

use preapply_core::Status;
use serde_json::{Value, json};

use crate::json::pretty;
use crate::report::Report;

impl Report {
    pub(crate) fn to_gitlab(&self) -> String {
        let entry = |check: &str,
                     severity: &str,
                     text: &str,
                     fingerprint: &str,
                     (path, line): (&str, usize)| {
            let location = json!({"path": path, "lines": {"begin": line}});
            json!({"check_name": check, "severity": severity, "description": text, "fingerprint": fingerprint, "location": location})
        };
        let findings = self.annotations().into_iter().map(|it| {
            let severity = match it.finding.status {
                Status::Blocked => "blocker",
                Status::Repairable => "major",
                Status::Repaired => "info",
                _ => "minor",
            };
            entry(it.finding.rule.id(), severity, &it.text, &it.fingerprint, (&it.path, it.line))
        });
        // An empty list would read as a clean run.
        let error = self.error.as_ref().map(|_| {
            let (text, path) =
                ("preapply could not finish. The job's log says why.", self.checkout.path(None));
            entry(
                "error",
                "blocker",
                text,
                &format!("preapply-error-{}", self.checkout.module),
                (&path, 1),
            )
        });
        pretty(&Value::from_iter(error.into_iter().chain(findings)))
    }
}
