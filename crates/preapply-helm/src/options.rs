//! How Helm is told to install or upgrade.

use std::time::Duration;

/// The flags of one install or upgrade that bear on objects. One that is not known yet counts as set.
#[derive(Clone, Debug, Default)]
pub struct ReleaseOptions {
    /// `--take-ownership`, where an install is what runs.
    pub takes_ownership_on_install: bool,
    /// The same where an upgrade is.
    pub takes_ownership_on_upgrade: bool,
    /// `--replace`: an install may reuse the name of a failed or uninstalled release.
    pub replaces: bool,
    /// `upgrade --install`.
    pub upgrades_or_installs: bool,
    /// `--atomic`.
    pub is_atomic: bool,
    /// `--reuse-values`.
    pub reuses_values: bool,
    /// Whether an upgrade goes on with the values of the last revision, as it does when given none.
    pub keeps_old_values: bool,
    /// Whether an upgrade may delete old records.
    pub prunes_history: bool,
    /// Whether hooks run.
    pub runs_hooks: bool,
    /// Whether it leaves `crds/` alone.
    pub skips_crds: bool,
    /// Whether an upgrade replaces each object whole.
    pub forces_update: bool,
    /// The folder of its chart, relative to the root module, if it may be in one.
    pub local_chart: Option<String>,
    /// The folder that Helm would take, if it were there, in place of the repository's chart.
    pub shadowing_folder: Option<String>,
    /// Whether it first fetches the chart's dependencies.
    pub updates_dependencies: bool,
    /// The longer of the stored and the planned timeout, unless that is not known yet.
    pub timeout: Option<Duration>,
}
