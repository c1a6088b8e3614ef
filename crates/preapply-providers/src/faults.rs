//! The known faults of provider versions. `docs/provider-faults.md` is made from this table.

use preapply_core::Rule;
use preapply_core::unstable::{
    Action, ProviderName, ResourceChange, ResourceConfig, is_marked, items, pattern, text,
};
use semver::{Version, VersionReq};
use serde_json::Value;

/// One way in which some versions of a provider go wrong.
pub struct Fault {
    /// Its source address, such as `hashicorp/helm`.
    pub provider: &'static str,
    /// The versions that have it, as a constraint.
    pub versions: &'static str,
    /// The rule under which it is reported.
    pub rule: Rule,
    /// What shows that a write meets it.
    pub sign: Sign,
    /// What must also hold of the resource.
    pub when: fn(Resource<'_>) -> bool,
    /// Whether the failure or the harm is certain then.
    pub is_certain: bool,
    /// What happens, as a sentence that begins with "it".
    pub what: &'static str,
    /// A sentence on the way out.
    pub remedy: &'static str,
    /// A pattern for the error that Terraform prints, if it prints one.
    pub error: Option<&'static str>,
}

/// What shows a [`Fault`] before the apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    /// The plan alone.
    Plan,
    /// The plan or the dry run fails with its error.
    Error,
    /// A folder with the name of a repository's chart holds a chart too.
    ChartInFolder,
    /// The provider's wait does, in the forecast of its rule.
    Wait,
    /// A chart has a Secret with no data, and grants the right to write Secrets.
    SecretToBeFilled,
    /// Nothing does. Only `explain` knows it.
    None,
}

/// What is known of a resource. A plan that fails has no change for it.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub struct Resource<'a> {
    pub block: Option<&'a ResourceConfig>,
    pub change: Option<&'a ResourceChange>,
}

const HELM: &str = "hashicorp/helm";
const RENAME_THE_FOLDER: &str =
    "Rename that folder, or give `chart` the URL of the chart's archive.";

/// Every fault that preapply knows, beside those that have a rule of their own.
pub const FAULTS: &[Fault] = &[
    Fault {
        provider: HELM,
        versions: "*",
        rule: Rule::Refused,
        sign: Sign::Error,
        when: names_a_repository,
        is_certain: true,
        what: "it takes a folder of the root module that has the chart's name for the chart, and \
               never asks the repository",
        remedy: RENAME_THE_FOLDER,
        error: Some("Chart.yaml file is missing"),
    },
    Fault {
        provider: HELM,
        versions: "*",
        rule: Rule::IgnoredInput,
        sign: Sign::ChartInFolder,
        when: names_a_repository,
        is_certain: false,
        what: "it installs the chart in a folder of the root module that has the chart's name, and \
               ignores `repository`",
        remedy: "If that folder is meant, write it as a path and remove `repository`. If not, rename it.",
        error: None,
    },
    Fault {
        provider: HELM,
        versions: "<3.0.0",
        rule: Rule::Refused,
        sign: Sign::Error,
        when: |it| text(&it.after()["repository"]).is_some_and(|it| it.starts_with("oci://")),
        is_certain: true,
        what: "it fetches the tag that the chart's own Chart.yaml gives as its version, so it misses \
               a tag that is spelled otherwise, as with a `v` before it",
        remedy: "If the registry has the version under such a tag, upgrade the helm provider to 3. If \
                 not, correct the release's `chart`, `repository` or `version`.",
        error: Some(r"could not download chart: \S+:\d\S*: not found"),
    },
    Fault {
        provider: HELM,
        versions: ">=3.0.0, <3.0.2",
        rule: Rule::IgnoredInput,
        sign: Sign::Plan,
        when: |it| {
            let mut names = items(&it.after()["set_sensitive"]).filter_map(|it| text(&it["name"]));
            names.any(|name| name.replace("\\.", "").contains('.'))
        },
        is_certain: true,
        what: "it gives the chart the words \"(sensitive value)\" in place of a `set_sensitive` value \
               whose name has a dot",
        remedy: "Upgrade the helm provider to 3.0.2 or later.",
        error: None,
    },
    Fault {
        provider: HELM,
        versions: ">=3.0.0, <3.1.1",
        rule: Rule::InconsistentResult,
        sign: Sign::Plan,
        when: |it| it.change.is_some_and(keeps_metadata_of_another_version),
        is_certain: true,
        what: "it plans the old `metadata` when only the version of a local chart changes, so \
               Terraform fails after the upgrade",
        remedy: "Upgrade the helm provider to 3.1.1 or later.",
        error: Some(r"inconsistent result.*helm_release.*\.metadata\.version: was"),
    },
    Fault {
        provider: HELM,
        versions: ">=3.1.0",
        rule: Rule::InconsistentResult,
        sign: Sign::SecretToBeFilled,
        when: |it| it.after()["resources"].as_object().is_some_and(|it| !it.is_empty()),
        is_certain: false,
        what: "it fails, with the `manifest` experiment, if an object differs from the plan once Helm \
               has waited, as when an application fills its Secret",
        remedy: "Turn the `manifest` experiment off in the provider block.",
        error: Some(r"inconsistent result.*helm_release.*\.resources\["),
    },
    Fault {
        provider: HELM,
        versions: "=3.1.2",
        rule: Rule::Refused,
        sign: Sign::Error,
        when: |_| true,
        is_certain: true,
        what: "it cannot load a values schema that refers to a URL",
        remedy: "Use version 3.1.1 of the helm provider. The chart is not at fault.",
        error: Some("failing loading .*(invalid file url|no URLLoader registered)"),
    },
    Fault {
        provider: "alekc/kubectl",
        versions: ">=2.1.0, <2.3.0",
        rule: Rule::WouldHang,
        sign: Sign::Wait,
        when: |_| true,
        is_certain: false,
        what: "it waits for the workload to change, so a write that changes nothing lasts until the \
               timeout",
        remedy: "Upgrade the kubectl provider to 2.3 or later, or set `wait_for_rollout = false`.",
        error: Some("failed to rollout (Deployment|DaemonSet|StatefulSet)"),
    },
    Fault {
        provider: "gavinbunney/kubectl",
        versions: "<2.0.0",
        rule: Rule::UnreadableEntry,
        sign: Sign::None,
        when: |_| true,
        is_certain: false,
        what: "it is reported to fail at times to read a manifest back, from Kubernetes 1.27 on",
        remedy: "Change to the provider alekc/kubectl, which takes the same resources.",
        error: Some(
            "failed to fetch resource from kubernetes: the server could not find the requested",
        ),
    },
];

impl Fault {
    /// Those that `version` of the provider `name` has. `None` is a current one.
    pub fn of(
        name: ProviderName,
        version: Option<&Version>,
    ) -> impl Iterator<Item = &'static Self> {
        FAULTS.iter().filter(move |fault| {
            // A constraint matches no pre-release.
            let release = version.map(|it| Version::new(it.major, it.minor, it.patch));
            let is_affected =
                |it| VersionReq::parse(fault.versions).is_ok_and(|all| all.matches(&it));
            fault.provider.rsplit('/').next() == Some(name.0)
                && release.map_or(fault.versions == "*", is_affected)
        })
    }

    /// Whether `error` is the one that it ends in.
    pub fn ends_in(&self, error: &str) -> bool {
        let line = Vec::from_iter(error.split_whitespace()).join(" ");
        self.error.is_some_and(|it| pattern(it).is_match(&line))
    }

    /// Its provider and versions, for a sentence.
    pub fn affected(&self) -> String {
        match self.versions {
            "*" => self.provider.into(),
            versions => format!("{} {}", self.provider, versions.trim_start_matches('=')),
        }
    }
}

impl<'a> Resource<'a> {
    fn after(self) -> &'a Value {
        self.change.map_or(&Value::Null, |it| &it.after)
    }
}

fn names_a_repository(resource: Resource<'_>) -> bool {
    match resource.change {
        Some(change) => text(&change.after["repository"]).is_some_and(|it| it.starts_with("http")),
        None => resource.block.is_some_and(|it| it.arguments.contains("repository")),
    }
}

fn keeps_metadata_of_another_version(change: &ResourceChange) -> bool {
    let ResourceChange { action, after, unknown, .. } = change;
    let [planned, recorded] = [after, &after["metadata"]].map(|it| text(&it["version"]));
    *action == Action::Update
        && !is_marked(&unknown["metadata"])
        && planned
            .zip(recorded)
            .is_some_and(|(a, b)| a.trim_start_matches('v') != b.trim_start_matches('v'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::provider_named;

    #[test]
    fn each_row_is_well_formed() {
        for fault in FAULTS {
            assert!(provider_named(fault.provider).is_some() && fault.what.starts_with("it "));
            assert!(VersionReq::parse(fault.versions).is_ok() && !fault.ends_in("no such error"));
            assert!(fault.error.is_some() || ![Sign::Error, Sign::None].contains(&fault.sign));
        }
    }

    #[test]
    fn a_version_has_only_its_own_faults() {
        let of = |version: &str| {
            let version = version.parse().unwrap();
            Vec::from_iter(Fault::of(ProviderName("kubectl"), Some(&version)).map(Fault::affected))
        };
        assert_eq!(of("2.2.0-rc1"), ["alekc/kubectl >=2.1.0, <2.3.0"]);
        assert_eq!(of("1.14.0"), ["gavinbunney/kubectl <2.0.0"]);
        assert!(of("2.3.0").is_empty());
    }
}
