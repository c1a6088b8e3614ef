use preapply_core::unstable::{Action, Changes, Policy};
use preapply_core::{Address, ObjectId, ResourceType};

use super::{conclude, repair};
use crate::engine::{Session, View};
use crate::error::Stop;
use crate::{Error, Options, Outcome, Report};

/// Puts one live object into state at `address`, where `terraform import` fails.
///
/// `id` is as for `terraform import`. Naming the address is consent, even for an object that has
/// another owner. The configuration must declare that object at that address.
pub async fn adopt(options: &Options, address: &Address, id: &str) -> Result<Report, Error> {
    let (_, object) = identify(address, id)?;
    conclude(options, run(options, address, &object).await)
}

async fn run(options: &Options, address: &Address, object: &ObjectId) -> Result<Report, Stop> {
    let mut session = Session::open(options, Some(options.lock_timeout)).await?;
    session.policy = restrict(session.policy, address);
    // A targeted plan is not held up by other resources.
    let untargeted = session.terraform.args.clone();
    session.terraform.args.target(address);
    let mut view = session.observe().await?;
    if view.planned.failed_for_targeting() {
        session.terraform.args = untargeted;
        view = session.observe().await?;
    }
    if let Some(failure) = &view.planned.plan.failure {
        return Err(session.plan_error(failure).into());
    }
    if !is_missing(
        &view,
        &Changes::new(&view.planned.plan, &session.configuration.config),
        address,
        object,
    )? {
        return Ok(already_held(address, object));
    }
    let report = repair::carry_out(session, view, None).await?;
    if report.outcome() == Outcome::Ready {
        return Err(absent(object).into());
    }
    Ok(report)
}

/// Whether `address` is declared as `object`, and has yet to get an entry.
fn is_missing(
    view: &View,
    changes: &Changes,
    address: &Address,
    object: &ObjectId,
) -> Result<bool, Error> {
    let change = changes.get(address).filter(|change| !change.step.after.is_null());
    let why = match change.map(|change| (change.object.as_ref(), change.step.action)) {
        None => format!(
            "the configuration does not declare {address}; write its block first, and mind the \
             instance key"
        ),
        Some((None, _)) => format!(
            "the name or namespace of {address} is not known yet; adopt what it refers to first, \
             or use `repair --adopt`"
        ),
        Some((Some(declared), _)) if declared != object => format!(
            "{address} declares {declared}, not {object}, so the apply would replace it; correct \
             one of them"
        ),
        Some((_, action)) => {
            return Ok(action == Action::Create
                || view.stored.object(address).is_some_and(|held| held != object));
        }
    };
    Err(Error::Input(why))
}

pub(super) fn identify(address: &Address, id: &str) -> Result<(ResourceType, ObjectId), Error> {
    let resource_type = ResourceType::parse(address.resource_type()).filter(|_| !address.is_data());
    let resource_type = resource_type.ok_or_else(|| {
        Error::Input(format!("{address} is not an importable resource of the Kubernetes provider"))
    })?;
    let object = resource_type.object_with_id(id).ok_or_else(|| {
        Error::Input(format!(
            "`{id}` is not an id for {address}; give NAMESPACE/NAME, NAME if the kind has no \
             namespace, or for a manifest apiVersion=..,kind=..,name=..[,namespace=..]"
        ))
    })?;
    Ok((resource_type, object))
}

/// Consents to `address`, and to nothing else.
pub(super) fn restrict(policy: Policy, address: &Address) -> Policy {
    Policy { adopt: vec![address.clone().into()], only: Some(address.clone()), ..policy }
}

pub(super) fn already_held(address: &Address, object: &ObjectId) -> Report {
    Report::saying(format!("{address} already holds {object}."))
}

pub(super) fn absent(object: &ObjectId) -> Error {
    Error::Input(format!(
        "{object} does not exist, so there is nothing to adopt; check the id and the cluster"
    ))
}
