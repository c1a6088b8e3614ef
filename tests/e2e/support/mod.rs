//! What the scenarios share.

pub(crate) mod hcl;
mod samples;
mod scenario;
mod state_server;
mod stub;

use std::sync::LazyLock;

use preapply_tests::{Cluster, Package, Project};

pub(crate) use hcl::{cluster_wide, data, hcl, resource};
pub(crate) use samples::assert_sample;
pub(crate) use scenario::{Scenario, files_under};
pub(crate) use state_server::StateServer;
pub(crate) use stub::Stub;

pub(crate) use preapply_tests::{KUBERNETES as CURRENT, PROVIDER};

/// The address in [`pending_adoption`].
pub(crate) const DEFAULT_ACCOUNT: &str = "kubernetes_service_account_v1.default";
pub(crate) const NOTHING: [&str; 0] = [];

/// Shared, so never paused or restarted.
pub(crate) fn current_cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::start_audited(CURRENT).unwrap());
    &CLUSTER
}

/// Shared too, and old enough to make a token for every account.
pub(crate) fn legacy_cluster() -> &'static Cluster {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("1.22.4").unwrap());
    &CLUSTER
}

/// Today's versions of everything. The namespace does not exist.
pub(crate) fn project() -> Project<'static> {
    Project::new(current_cluster(), Package::TERRAFORM, PROVIDER).unwrap()
}

/// Today's versions of everything, and the namespace exists.
pub(crate) fn project_with_namespace() -> Project<'static> {
    project().with_namespace()
}

/// The smallest project that needs a repair: it manages a `default` account that already exists.
///
/// `applied` is configuration that is in the state beforehand, if it declares any resources.
pub(crate) fn pending_adoption(applied: &str) -> Project<'static> {
    let project = project_with_namespace();
    project.write("account.tf", "provider \"kubernetes\" {}\n");
    project.configure(applied);
    if applied.contains("resource ") {
        project.apply(&[]).exits(0);
    }
    project.write("account.tf", hcl![hcl::default_account()]);
    project
}
