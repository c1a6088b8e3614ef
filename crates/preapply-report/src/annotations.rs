//! Findings as a host shows them beside the code: on a line of the repository, and known again
//! in the next run.

use std::collections::HashMap;

use preapply_core::Finding;
use sha2::{Digest, Sha256};

use crate::inert::inert;
use crate::report::{Report, subject, urgency};

/// One finding, for a host.
pub(crate) struct Annotation<'a> {
    pub(crate) finding: &'a Finding,
    /// From the root of the repository.
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) text: String,
    /// It does not depend on the line or the wording.
    pub(crate) fingerprint: String,
}

impl Report {
    /// Tells this root module and workspace from the others in the repository.
    pub(crate) fn analysis(&self) -> String {
        let workspace = self.caller.workspace.as_ref().map(|it| format!("@{it}"));
        format!("{}{}", self.checkout.module, workspace.unwrap_or_default())
    }

    /// The most urgent come first.
    pub(crate) fn annotations(&self) -> Vec<Annotation<'_>> {
        let mut seen = HashMap::<_, usize>::new();
        let annotate = |finding| {
            let Finding { rule, address, object, location, message, help, .. }: &Finding = finding;
            let (address, object) = (
                address.as_ref().map(ToString::to_string),
                object.as_ref().map(ToString::to_string),
            );
            let key = [
                &self.analysis(),
                rule.id(),
                &address.unwrap_or_default(),
                &object.unwrap_or_default(),
            ]
            .join("\0");
            let count = seen.entry(key.clone()).or_default();
            *count += 1;
            let about = subject(finding).map(|it| format!("{it}: ")).unwrap_or_default();
            Annotation {
                finding,
                path: self.checkout.path(location.as_ref().map(|it| &*it.file)),
                line: location.as_ref().map_or(1, |it| it.line),
                text: inert(&format!("{about}{} {}", self.spell(message), self.spell(help))),
                fingerprint: format!("{:x}", Sha256::digest(format!("{key}\0{count}"))),
            }
        };
        let mut all: Vec<_> = self.findings.iter().map(annotate).collect();
        all.sort_by_key(|it| urgency(it.finding.status));
        all
    }
}
