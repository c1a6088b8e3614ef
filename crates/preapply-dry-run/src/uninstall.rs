//! No dry run may delete, so of an uninstall the server is asked only whether it would be allowed.

use preapply_core::unstable::{Step, Trial};
use preapply_helm::unstable::{Driver, Revision};

use crate::server::{self, Server};

/// The trial of `step`, which uninstalls the release whose `latest` revision is this.
pub async fn review_uninstall(
    server: &Server,
    step: &Step,
    latest: &Revision,
    driver: Driver,
) -> Trial {
    let (Some(listed), Some(release)) = (latest.manifest.objects(), &step.object) else {
        return Trial::not("its records cannot be read");
    };
    let record = release.sibling(driver.kind(), &latest.record.metadata.name);
    let deleted = listed.iter().filter(|(_, listed)| !listed.is_kept).map(|(object, _)| object);
    let mut trial = Trial::default();
    for object in deleted.chain([&record]) {
        let Some(target) = server.discovery.locate(object).await else {
            return Trial::not(format!(
                "the server does not list {} in {}",
                object.kind, object.api_version
            ));
        };
        let operation = server::operation("delete", &target);
        match server.may(&operation, Some(&object.name)).await {
            Some(true) => {}
            Some(false) => trial.withheld.push(operation),
            None => return Trial::not("the server did not say whether its objects may be deleted"),
        }
    }

    trial
}
