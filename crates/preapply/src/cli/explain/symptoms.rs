//! Which rule an error of Terraform's belongs to.

use indexmap::IndexSet;
use preapply_core::Rule;
use preapply_providers::unstable::{FAULTS, Fault};
use regex::RegexSet;

/// The first that matches an error decides, so the narrow come before the wide.
const SYMPTOMS: &[(Rule, &str)] = &[
    (Rule::StateLocked, "acquiring the state lock"),
    (Rule::ErroredState, r"Failed to (persist|save) state|errored\.tfstate"),
    (Rule::PlanChanged, "Saved plan is stale"),
    (Rule::NullIdentity, "Unexpected Identity Change|returned a different identity"),
    (
        Rule::Renamed,
        "Move Resource State|Unable to Move Resource|Resource type mismatch|\
         Instance cannot be destroyed",
    ),
    (Rule::TerminatingNamespace, "object is being deleted: namespaces|it is being terminated"),
    (Rule::MissingCrd, "CRD may not be installed"),
    (
        Rule::UnreadableEntry,
        "determine GroupVersionResource for manifest|determine resource GVK|newer provider version|\
         Unable to Read Previously Saved State|version 0 upgrade",
    ),
    (Rule::ReleaseStuck, r"another operation \(install/upgrade/rollback\)"),
    (Rule::AlreadyExists, "cannot re-use a name|invalid ownership metadata"),
    (Rule::Drifted, "Your infrastructure matches the configuration"),
    (Rule::StaleCrd, "Warning: unknown field"),
    (Rule::TokenWait, "Waiting for default secret"),
    (Rule::LegacyToken, "has been marked invalid|auto-generated secret-based tokens"),
    (Rule::AutomountDefault, "serviceaccount/token: no such file"),
    (Rule::DefaultSecretName, "resource name may not be empty|default_secret_name"),
    (Rule::DefaultAccountRace, r#"service ?accounts? "default" not found"#),
    (Rule::TokenBeforeAccount, r#"secrets "[^"]*token[^"]*" not found"#),
    (Rule::MissingNamespace, r#"namespaces? "[^"]*" not found"#),
    (
        Rule::FieldConflict,
        "field manager conflict|Field manager conflict|Apply failed with .* conflict",
    ),
    (Rule::InconsistentResult, "produced inconsistent result"),
    (Rule::MissingCrd, "no matches for kind"),
    (Rule::RemovedApi, "could not find the requested resource"),
    (
        Rule::ClusterUnknown,
        r"Failed to construct REST client|http://localhost/|no configuration has been provided",
    ),
    (Rule::AlreadyExists, "already exists|discover the default service account token"),
    (Rule::MissingDependency, "failed calling webhook.*no endpoints available"),
    (Rule::LeftBehind, r#"failed calling webhook.*service "[^"]*" not found"#),
    (Rule::Unhealthy, "ImagePullBackOff|CrashLoopBackOff"),
    (Rule::Forbidden, r#"User "[^"]*" cannot |attempting to grant RBAC permissions"#),
    (
        Rule::Refused,
        "is invalid: |is immutable|violates PodSecurity|(exceeded|failed) quota|\
         denied (the )?request|failed calling webhook|is forbidden: ",
    ),
    (
        Rule::WouldHang,
        "Waiting for rollout|not finished rolling out|exceeded its progress deadline|\
         timeout while waiting for state|context deadline exceeded|timed out waiting for the condition",
    ),
    (Rule::ApplyFailed, "BackoffLimitExceeded"),
    (Rule::FailedCreate, "is tainted"),
];

/// A rule for each error in `pasted` that has one, each rule once.
pub(super) fn rules_for(pasted: &str) -> Vec<Rule> {
    let symptoms = RegexSet::new(SYMPTOMS.iter().map(|(_, it)| it)).expect("they are constant");
    let text = unwrapped(pasted);
    // The plan and the warnings around an error can look like other errors.
    let errors = text.split("Error: ").skip(usize::from(text.contains("Error: ")));
    let errors = errors.flat_map(|error| error.split(" Warning: ").next());
    let first_matches = errors.filter_map(|error| symptoms.matches(error).into_iter().next());
    IndexSet::<_>::from_iter(first_matches.map(|at| SYMPTOMS[at].0)).into_iter().collect()
}

/// The known faults of providers that end in one of the errors in `pasted`.
pub(super) fn faults_for(pasted: &str) -> Vec<&'static Fault> {
    let text = unwrapped(pasted);
    FAULTS.iter().filter(|fault| text.split("Error: ").any(|it| fault.ends_in(it))).collect()
}

/// One line, without colours, the box, or the timestamps that a log puts before the box.
fn unwrapped(pasted: &str) -> String {
    let plain = anstream::adapter::strip_str(pasted).to_string().replace("\\\"", "\"");
    let lines = plain.lines().map(|line| match line.split_once('│') {
        Some((margin, rest)) if !margin.contains("Error: ") => rest,
        _ => line,
    });
    let words = lines.flat_map(str::split_whitespace).filter(|word| !["│", "|"].contains(word));
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_at_the_head_of_each_page_leads_to_that_page() {
        let quoted = |rule: Rule| {
            Some((rule, rule.explanation().split_once("```text\n")?.1.split_once("```")?.0))
        };
        let errors: Vec<_> = Rule::all().filter_map(quoted).collect();
        assert!(errors.len() > 15);
        for (rule, error) in errors {
            assert_eq!(rules_for(error), [rule]);
        }
    }

    #[test]
    fn an_error_is_known_however_it_was_copied() {
        let lines =
            ["Error: Waiting for default", "secret of \"a/b\" to appear", "", "  with a.b,"];
        for (margin, end) in [
            ("", "\n"),
            ("│ ", "\r\n"),
            ("│ ", " "),
            ("| ", "\n"),
            ("2026-01-02T03:04:05Z \x1b[31m│\x1b[0m ", "\n"),
        ] {
            let pasted: String = lines.iter().map(|line| format!("{margin}{line}{end}")).collect();
            assert_eq!(rules_for(&format!("╷{end}{pasted}╵")), [Rule::TokenWait], "{pasted}");
        }
    }

    #[test]
    fn each_error_of_a_log_counts_and_nothing_else_in_it() {
        let log = "# a.b is tainted\nError: secrets \"a\" already exists\nError: unheard of\n\
                   Warning: default_secret_name\nError: pods \"b\" is forbidden: exceeded quota\n\
                   Error: secrets \"c\" already exists";
        assert_eq!(rules_for(log), [Rule::AlreadyExists, Rule::Refused]);
    }
}
