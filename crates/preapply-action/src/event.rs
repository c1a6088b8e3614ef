//! The event that started the workflow.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::runner;

pub(crate) struct Event {
    pub(crate) name: String,
    payload: Value,
}

impl Event {
    pub(crate) fn from_runner() -> Result<Self> {
        let payload = match runner::variable("GITHUB_EVENT_PATH") {
            Some(path) => {
                let context = || format!("cannot read the event in {path}");
                let bytes = std::fs::read(&path).with_context(context)?;
                serde_json::from_slice(&bytes).with_context(context)?
            }
            None => Value::Null,
        };
        let name = runner::required("GITHUB_EVENT_NAME")?;
        Ok(Self { name, payload })
    }

    /// Whether the run is about a change that may yet be abandoned, or has been.
    pub(crate) fn is_unmerged(&self) -> bool {
        // A label or a review on a pull request that was merged long ago runs on outdated code.
        let is_merge = matches!(&*self.name, "pull_request" | "pull_request_target")
            && self.payload["action"] == "closed"
            && self.payload["pull_request"]["merged"] == true;
        self.is_pull_request() && !is_merge
    }

    /// Whether a pull request set this run off.
    fn is_pull_request(&self) -> bool {
        let is_about_one = |name: &str| name.starts_with("pull_request") || name == "merge_group";
        let upstream = self.payload["workflow_run"]["event"].as_str();
        is_about_one(&self.name)
            || upstream.is_some_and(is_about_one)
            || self.payload["issue"]["pull_request"].is_object()
    }

    /// The pull request to comment on.
    pub(crate) fn pull_request_number(&self) -> Option<u64> {
        if !self.is_pull_request() {
            return None;
        }
        ["/pull_request/number", "/issue/number", "/workflow_run/pull_requests/0/number", "/number"]
            .iter()
            .find_map(|pointer| self.payload.pointer(pointer)?.as_u64())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(name: &str, payload: Value) -> (bool, Option<u64>) {
        let name = name.to_owned();
        let event = Event { name, payload };
        (event.is_unmerged(), event.pull_request_number())
    }

    #[test]
    fn every_pull_request_event_counts() {
        for suffix in ["", "_target", "_review", "_review_comment"] {
            let name = format!("pull_request{suffix}");
            let payload = json!({"pull_request": {"number": 7}});
            assert_eq!(read(&name, payload), (true, Some(7)));
            assert_eq!(read(&name, Value::Null), (true, None));
        }
        assert_eq!(read("merge_group", json!({})), (true, None));
    }

    #[test]
    fn events_that_follow_from_a_pull_request_count() {
        let comment = json!({"issue": {"number": 7, "pull_request": {}}});
        assert_eq!(read("issue_comment", comment), (true, Some(7)));
        let run = json!({"event": "pull_request", "pull_requests": [{"number": 7}]});
        let payload = json!({"workflow_run": run});
        assert_eq!(read("workflow_run", payload), (true, Some(7)));
    }

    #[test]
    fn only_the_merge_itself_counts_as_merged() {
        for name in ["pull_request", "pull_request_target"] {
            for (action, merged, is_unmerged) in
                [("closed", true, false), ("closed", false, true), ("labeled", true, true)]
            {
                let payload =
                    json!({"action": action, "pull_request": {"number": 7, "merged": merged}});
                assert_eq!(read(name, payload), (is_unmerged, Some(7)), "{name} {action}");
            }
        }
    }

    #[test]
    fn other_events_do_not() {
        assert_eq!(read("push", json!({})), (false, None));
        let on_an_issue = json!({"issue": {"number": 7}});
        assert_eq!(read("issue_comment", on_an_issue), (false, None));
        let run = json!({"event": "push", "pull_requests": [{"number": 7}]});
        let payload = json!({"workflow_run": run});
        assert_eq!(read("workflow_run", payload), (false, None));
    }
}
