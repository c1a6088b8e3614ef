//! No dry run may delete, so of an uninstall the server is asked only whether it would be allowed.

use futures::future::join_all;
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
    let reviews = deleted.chain([&record]).map(|object| async move {
        let unlisted =
            || format!("the server does not list {} in {}", object.kind, object.api_version);
        let operation = server::operation(
            "delete",
            &server.discovery.locate(object).await.ok_or_else(unlisted)?,
        );
        let may = server.may(&operation, Some(&object.name)).await;
        let may = may.ok_or("the server did not say whether its objects may be deleted")?;
        Ok::<_, String>((!may).then_some(operation))
    });
    match join_all(reviews).await.into_iter().filter_map(Result::transpose).collect() {
        Ok(withheld) => Trial { withheld, ..Trial::default() },
        Err(reason) => Trial::not(reason),
    }
}
