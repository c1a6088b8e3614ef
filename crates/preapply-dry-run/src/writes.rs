//! Sorts the writes of one provider block by how they are tried.

use std::collections::HashMap;

use preapply_core::Address;
use preapply_core::unstable::{Config, Step, Trial};
use preapply_plugin::unstable::Error;
use preapply_providers::unstable::Method;

use crate::chart::Purpose;
use crate::launch::Launch;
use crate::server::Server;
use crate::{batch, chart};

/// A trial for each of `writes`. It fails if the provider keeps crashing.
pub async fn try_writes(
    server: &Server,
    launch: &Launch,
    config: &Config,
    writes: &[&Step],
) -> Result<HashMap<Address, Trial>, Error> {
    let (mut tried, mut objects, mut releases) = (HashMap::new(), Vec::new(), Vec::new());
    for &step in writes {
        let mut leave = |reason| drop(tried.insert(step.address.clone(), Trial::not(reason)));
        match launch.provider.method(step.address.resource_type()) {
            None => leave("no dry run covers its type"),
            Some(Method::Chart) if launch.driver.is_none() => {
                leave("its storage driver writes outside the cluster")
            }
            Some(Method::Chart) => releases.push((step, Purpose::Trial)),
            Some(method) => objects.push((step, method)),
        }
    }
    if !objects.is_empty() {
        let trials = batch::try_all(server, launch, config, &objects).await?;
        tried.extend(objects.iter().map(|(step, _)| step.address.clone()).zip(trials));
    }
    if let Some((helm, driver)) =
        launch.provider.releases().zip(launch.driver).filter(|_| !releases.is_empty())
    {
        tracing::info!("asking the server about the plan's releases");
        let trials = chart::try_all(server, launch, config, helm, driver, &releases).await?;
        tried.extend(releases.iter().map(|(step, _)| step.address.clone()).zip(trials));
    }
    Ok(tried)
}
