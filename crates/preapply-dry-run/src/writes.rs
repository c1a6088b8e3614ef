//! Sorts the writes of one provider block by how they are tried.

use preapply_core::unstable::{Config, Step, Trial};
use preapply_plugin::unstable::Error;
use preapply_providers::unstable::Method;

use crate::chart::Purpose;
use crate::launch::Launch;
use crate::server::Server;
use crate::{batch, chart};

/// A trial for each of `writes`, in their order. It fails if the provider keeps crashing.
pub async fn try_writes(
    server: &Server,
    launch: &Launch,
    config: &Config,
    writes: &[&Step],
) -> Result<Vec<Trial>, Error> {
    let mut trials = vec![Trial::default(); writes.len()];
    let (mut objects, mut releases) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
    for (at, &step) in writes.iter().enumerate() {
        match launch.provider.method(step.address.resource_type()) {
            None => trials[at] = Trial::not("no dry run covers its type"),
            Some(Method::Chart) if launch.driver.is_none() => {
                trials[at] = Trial::not("its storage driver writes outside the cluster");
            }
            Some(Method::Chart) => releases.extend([(at, (step, Purpose::Trial))]),
            Some(method) => objects.extend([(at, (step, method))]),
        }
    }
    let mut tried = Vec::new();
    if !objects.0.is_empty() {
        tried.extend(
            objects.0.iter().zip(batch::try_all(server, launch, config, &objects.1).await?),
        );
    }
    if let Some((helm, driver)) = launch.provider.releases().zip(launch.driver) {
        let charts = chart::try_all(server, launch, config, helm, driver, &releases.1).await?;
        tried.extend(releases.0.iter().zip(charts));
    }
    tried.into_iter().for_each(|(&at, trial)| trials[at] = trial);
    Ok(trials)
}
