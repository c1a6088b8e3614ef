//! Assertions on a JSON report.

use serde::Deserialize;
use serde_json::Value;

use crate::Run;

/// A finding, as the JSON report gives it.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[expect(missing_docs, reason = "the report's schema describes the fields")]
pub struct Finding {
    pub rule: String,
    pub status: String,
    pub address: Option<String>,
    pub object: Value,
    pub location: Value,
    pub message: String,
    pub help: String,
}

impl Finding {
    /// Asserts that the message or the help holds `text`.
    #[track_caller]
    pub fn mentions(&self, text: &str) -> &Self {
        let found = self.message.contains(text) || self.help.contains(text);
        assert!(found, "expected {text:?} in {self:#?}");
        self
    }
}

impl Run {
    /// All findings of a JSON report.
    #[track_caller]
    pub fn findings(&self) -> Vec<Finding> {
        let parsed = Vec::deserialize(&self.json()["findings"]);
        parsed.unwrap_or_else(|error| panic!("expected findings ({error}) from {self}"))
    }

    /// The one finding with this rule and status.
    #[track_caller]
    pub fn finding(&self, rule: &str, status: &str) -> Finding {
        let mut found = self.matching(rule, status);
        assert!(found.len() == 1, "expected one {status} {rule} from {self}");
        found.remove(0)
    }

    /// The findings with this rule and status. Asserts that there are some.
    #[track_caller]
    pub fn matching(&self, rule: &str, status: &str) -> Vec<Finding> {
        let mut found = self.findings();
        found.retain(|finding| finding.rule == rule && finding.status == status);
        assert!(!found.is_empty(), "expected {status} {rule} from {self}");
        found
    }

    /// Asserts which addresses have a finding with this rule and status, in any order.
    #[track_caller]
    pub fn reports(self, rule: &str, status: &str, addresses: &[&str]) -> Self {
        let findings = self.matching(rule, status);
        let mut found: Vec<_> =
            findings.iter().filter_map(|finding| finding.address.as_deref()).collect();
        let mut expected = addresses.to_vec();
        found.sort_unstable();
        expected.sort_unstable();
        assert!(found == expected, "expected {status} {rule} for {expected:?} from {self}");
        self
    }

    /// The first finding about this address.
    #[track_caller]
    pub fn about(&self, address: &str) -> Finding {
        let found =
            self.findings().into_iter().find(|finding| finding.address.as_deref() == Some(address));
        found.unwrap_or_else(|| panic!("expected a finding about {address} from {self}"))
    }

    /// Asserts success with no findings.
    #[track_caller]
    pub fn finds_nothing(self) -> Self {
        assert!(self.findings().is_empty(), "expected no findings from {self}");
        self.exits(0)
    }
}
