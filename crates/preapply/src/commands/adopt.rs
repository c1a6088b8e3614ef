use preapply_core::unstable::{Action, Policy, ProviderRef};
use preapply_core::{Address, ObjectId};
use preapply_engine::unstable::{Clusters, Ledger, Observation, Secrets, Stop, Terraform, observe};
use preapply_helm::unstable::History;
use preapply_providers::unstable::{Provider, provider_of};
use preapply_terraform::unstable::Planned;

use super::ending::Ending;
use crate::system::{Connections, RootModule};
use crate::{Error, Options};

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
    address: &Address,
    id: &str,
) -> Result<Ending, Stop> {
    let object = &identify(address, id)?;
    let policy = &restrict(options.policy()?, address);
    let mut module = RootModule::open(options, ledger, Some(options.lock_timeout)).await?;
    if module.binary.args.is_destroy() {
        return Err(Error::Input(
            "-destroy is refused for adopt: nothing is adopted for a destroy".into(),
        )
        .into());
    }
    // A targeted plan is not held up by other resources.
    let untargeted = module.binary.args.clone();
    module.binary.args.target(address);
    let mut seen = observe(&module, &[]).await?;
    if Planned::failed_for_targeting(&seen.plan) {
        module.binary.args = untargeted;
        seen = observe(&module, &[]).await?;
    }
    secrets.learn(&seen);
    if let Some(failure) = &seen.plan.failure {
        return Err(Error::plan(module.installation().command, failure).into());
    }
    let Some(provider) = needs_entry(&seen, address, object)? else {
        return Ok(already_held(address, object));
    };

    let clusters = &Connections::new(options, Some(&module), secrets)?;
    require_live(clusters, &provider, &seen, object).await?;
    let run = clusters.run_with(&module, policy, None);
    preapply_engine::unstable::repair(&run, ledger, seen).await?;
    if ledger.has_repaired() { Ok(Ending::Usual) } else { Err(not_adopted(object).into()) }
}

/// Says that an object does not exist only after the cluster has said so.
pub(super) async fn require_live(
    clusters: &impl Clusters,
    provider: &ProviderRef,
    seen: &Observation,
    object: &ObjectId,
) -> Result<(), Stop> {
    let why = match clusters.identify(provider, seen).await? {
        Err(_) => format!(
            "the connection of provider {provider} is not known, so {object} was not looked for; pass --kubeconfig"
        ),
        Ok(cluster) if object.is_release() => match clusters.history(provider, object).await?? {
            History::Latest(_) => return Ok(()),
            History::Absent => format!(
                "{object} does not exist on {}, so there is nothing to adopt; check the id, the cluster and helm_driver",
                cluster.server
            ),
            History::Unreadable(record, why) => {
                format!("{record} cannot be read: {why}; restore it")
            }
            History::Elsewhere => format!(
                "the records of {object} are not kept in the cluster; use `terraform import`"
            ),
        },
        Ok(_) if clusters.get(provider, object).await?.is_some() => return Ok(()),
        Ok(cluster) => format!(
            "{object} does not exist on {}, so there is nothing to adopt; check the id and the cluster",
            cluster.server
        ),
    };
    Err(Error::Input(why).into())
}

/// The provider block of `address`, unless it holds `object` already. It must be declared as that.
fn needs_entry(
    seen: &Observation,
    address: &Address,
    object: &ObjectId,
) -> Result<Option<ProviderRef>, Error> {
    let step = seen.objects.step(address).filter(|step| step.holds_afterwards());
    let why = match step.map(|it| (it.object.clone(), &it.provider, it.change.action)) {
        None => format!(
            "the configuration does not declare {address}; write its block first, and mind the \
             instance key"
        ),
        Some((None, ..)) => format!(
            "the name or namespace of {address} is not known yet; adopt what it refers to first, \
             or use `repair --adopt`"
        ),
        Some((Some(declared), ..)) if declared != *object => format!(
            "{address} declares {declared}, not {object}, so the apply would replace it; correct \
             one of them"
        ),
        Some((_, provider, action)) => {
            let is_missing = action == Action::Create
                || seen.stored.object(address).is_some_and(|held| held != object);
            return Ok(is_missing.then(|| provider.clone()));
        }
    };
    Err(Error::Input(why))
}

/// The object that `id` names, as `terraform import` reads it.
pub(super) fn identify(address: &Address, id: &str) -> Result<ObjectId, Error> {
    let resource_type = address.resource_type();
    let is_adoptable = |it: &&dyn Provider| {
        it.adopts().and_then(|it| it.import_id(resource_type, &ObjectId::namespace(id))).is_some()
    };
    let provider = provider_of(resource_type).filter(is_adoptable).filter(|_| !address.is_data());
    let provider = provider.ok_or_else(|| {
        Error::Input(format!(
            "{address} is not an importable resource of the Kubernetes provider, or a \
             helm_release with the id NAMESPACE/NAME"
        ))
    })?;
    provider.adopts().and_then(|it| it.object_with_id(resource_type, id)).ok_or_else(|| {
        Error::Input(format!(
            "`{id}` is not an id for {address}; give NAMESPACE/NAME, NAME if the kind has no \
             namespace, or for a manifest apiVersion=..,kind=..,name=..[,namespace=..]"
        ))
    })
}

/// Consents to `address`, and to nothing else.
pub(super) fn restrict(policy: Policy, address: &Address) -> Policy {
    Policy { adopt: vec![address.clone().into()], only: Some(address.clone()), ..policy }
}

pub(super) fn already_held(address: &Address, object: &ObjectId) -> Ending {
    Ending::AllClear(format!("{address} already holds {object}."))
}

pub(super) fn not_adopted(object: &ObjectId) -> Error {
    Error::Input(format!(
        "{object} exists, but was not adopted; do not --skip already-exists, and see what `preapply check` says of it"
    ))
}
