//! The first step: pulls the state, and plans.

use preapply_core::Address;
use preapply_core::unstable::Plan;
use preapply_tfstate::State;

use crate::error::{Error, Stop};
use crate::observation::{Observation, PlanFile};
use crate::ports::Terraform;

/// Plans the targets of `stage`, or with none, all that the user would. It pulls first: if anyone
/// writes before the plan, a push from the older serial is refused.
pub async fn observe(terraform: &impl Terraform, stage: &[Address]) -> Result<Observation, Stop> {
    let state = terraform.pull().await?;
    tracing::info!("planning");
    let planned = terraform.plan(stage).await?;
    Ok(Observation { stage: stage.to_vec(), ..observation(terraform, state, planned)? })
}

/// The same for a run that will push nothing, and so need not pull first.
pub async fn observe_at_once(terraform: &impl Terraform) -> Result<Observation, Stop> {
    tracing::info!("planning");
    let (state, planned) = futures::join!(terraform.pull(), terraform.plan(&[]));
    Ok(observation(terraform, state?, planned?)?)
}

fn observation(
    terraform: &impl Terraform,
    state: State,
    (plan, file): (Plan, PlanFile),
) -> Result<Observation, Error> {
    let seen =
        Observation::new(terraform.config(), state, plan, &terraform.installation().versions)?;
    Ok(Observation { file: Some(file), ..seen })
}
