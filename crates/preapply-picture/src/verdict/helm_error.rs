//! What an error of Helm's own means for its release. Helm has no codes, so its words decide.

use preapply_core::unstable::{ChartTrial, Reply, is_built_in};

use super::assessment::{Assessment, unchecked, waits_on};
use super::cause::Cause;
use super::earlier_changes::EarlierChange;
use super::judged::{Doubt, Refusal, Verdict};
use crate::releases::options;
use crate::snapshot::Unread;

/// The kinds of error that differ in how certain they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelmError {
    /// The release's name or values are malformed.
    Arguments,
    /// The chart's files are at fault, whatever the cluster holds.
    Source,
    /// What the templates make is. They see the cluster through `lookup` and `.Capabilities`.
    Rendering,
    /// A subchart is not in `charts/`.
    MissingDependency,
    /// The path or the repository has no such chart.
    MissingChart,
    /// The repository did not answer, or refused the credentials.
    Unfetched,
    /// It may fail only here, where it has no cluster.
    PostRenderer,
    /// It says nothing of the apply, for this reason.
    Uncertain(&'static str),
    /// Its words are not known.
    Unrecognised,
}

/// In lower case. The first that fits counts, so those that quote free text come first.
const PHRASES: [(HelmError, &[&str]); 14] = [
    (HelmError::PostRenderer, &["while running post render", "unable to find binary at"]),
    (HelmError::Rendering, &["execution error at", "execution error in"]),
    (
        HelmError::Arguments,
        &[
            "failed parsing key",
            "failed parsing value",
            "error unmarshaling values",
            "---> error",
            "invalid release name",
            "release name is invalid",
            "exceeds max length",
        ],
    ),
    (HelmError::Uncertain("this identity may not read all that Helm needs"), &["is forbidden"]),
    (HelmError::Uncertain("another operation on it is pending"), &["another operation"]),
    (HelmError::Uncertain("it is not installed now"), &["has no deployed releases"]),
    (HelmError::Uncertain("a release of its name is there now"), &["cannot re-use a name"]),
    (
        HelmError::Uncertain("objects that are not its own are in its way"),
        &["invalid ownership metadata"],
    ),
    (
        HelmError::Uncertain("the server did not answer all that Helm asked"),
        &[
            "error calling lookup",
            "unable to retrieve",
            "failed to download openapi",
            "the server did not answer",
        ],
    ),
    (HelmError::MissingDependency, &["missing in charts/ directory"]),
    (
        HelmError::Source,
        &[
            "parse error at",
            "parse error in",
            "meet the specifications",
            "chart.yaml file is missing",
            "cannot load chart.yaml",
            "cannot load values.yaml",
            "validation: chart.metadata",
            "charts are not installable",
            "does not appear to be a gzipped archive",
            "seems to be a yaml file",
        ],
    ),
    (
        HelmError::Rendering,
        &[
            "parse error",
            "template: ",
            "error converting yaml",
            "chart requires kubeversion",
            "error validating data",
            "unable to build kubernetes objects",
            "resource name may not be empty",
            "invalid resource name",
            "is rendered twice",
        ],
    ),
    (
        HelmError::MissingChart,
        &[
            "\" not found in ",
            "no chart version found",
            ": path \"",
            ": not found",
            " : 404",
            "404: name unknown",
            "could not locate a version matching",
            "unable to locate any tags",
        ],
    ),
    (
        HelmError::Unfetched,
        &[
            "could not download chart",
            "unable to locate chart",
            "failed to download",
            "failed to fetch",
            "not a valid chart repository",
            "oci registry",
        ],
    ),
];

impl HelmError {
    /// The kind that `failure` is of.
    pub fn of(failure: &Reply) -> Self {
        let message = failure.message().to_lowercase();
        let found =
            PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|it| message.contains(it)));
        found.map_or(Self::Unrecognised, |(error, _)| *error)
    }
}

impl<'a> Assessment<'a, '_> {
    pub(super) fn chart_failure(
        &self,
        chart: &ChartTrial,
        failure: &'a Reply,
    ) -> Result<Verdict<'a>, Unread> {
        if HelmError::of(failure) == HelmError::Unfetched {
            let error = self.world.helm_error(self.step, failure.message())?;
            return Ok(Verdict::Unchecked(format!("Helm could not fetch the chart: {error}")));
        }
        Ok(self.as_another_api(failure).unwrap_or_else(|| self.weigh_failure(chart, failure)))
    }

    fn weigh_failure(&self, chart: &ChartTrial, failure: &'a Reply) -> Verdict<'a> {
        if failure.lacks_permission() {
            return self.weigh(Cause::Permission, failure, None);
        }
        let refused =
            |cause, doubt| Verdict::Refused(Refusal { cause, reply: failure, part: None, doubt });
        let likely = || refused(Cause::Unrendered, Some(Doubt::Unfamiliar));
        // What is absent now may be what an earlier step writes or publishes.
        let unless_supplied = |by: Option<EarlierChange>, otherwise| match by {
            Some(EarlierChange::Likely(change) | EarlierChange::Possible(change)) => {
                waits_on(&change)
            }
            None => otherwise,
        };
        let installs_crds =
            chart.writes.iter().any(|it| it.object.defines().is_some() && it.reply.code != 409);
        let missing_kind = failure.missing_kind();
        let earlier_change = match HelmError::of(failure) {
            HelmError::Uncertain(reason) => return unchecked(reason),
            HelmError::Unrecognised | HelmError::Unfetched => return likely(),
            HelmError::PostRenderer => {
                return unless_supplied(
                    self.earlier_changes.renderer_input(self.step, true),
                    likely(),
                );
            }
            HelmError::MissingChart => {
                let caveat =
                    || Doubt::Caveat("It may be published by the time of the apply.".into());
                let absent = refused(Cause::Unrendered, self.world.policy.is_check.then(caveat));
                return unless_supplied(self.earlier_changes.publisher(self.step), absent);
            }
            HelmError::MissingDependency if options(self.step).updates_dependencies => {
                return unchecked("the apply first fetches the chart's dependencies");
            }
            HelmError::Arguments => None,
            HelmError::Source | HelmError::MissingDependency => {
                self.earlier_changes.renderer_input(self.step, true)
            }
            HelmError::Rendering if installs_crds && !chart.has_rendered => {
                return unchecked("it needs its own CRDs, which are not installed yet");
            }
            HelmError::Rendering => match &missing_kind {
                Some(kind) if is_built_in(&kind.api_version) => None,
                Some(_) => self.earlier_changes.installer(self.step),
                // A CRD that the apply updates may know the field.
                None if failure.message().contains("error validating data") => {
                    self.earlier_changes.installer(self.step)
                }
                None => self.earlier_changes.renderer_input(self.step, false),
            },
        };
        let cause = if missing_kind.is_some() { Cause::MissingApi } else { Cause::Unrendered };
        match earlier_change {
            Some(EarlierChange::Likely(change)) => waits_on(&change),
            Some(EarlierChange::Possible(change)) => refused(cause, Some(self.lifted_by(change))),
            None => refused(cause, self.open_doubts().map(Doubt::Values)),
        }
    }
}
