//! `adopt --state`: an account into a state file, with no Terraform and no configuration.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use preapply_core::unstable::{
    Action, Config, Plan, Proposal, ProviderRef, Repair, ResourceChange, ResourceConfig, Versions,
    Waiting,
};
use preapply_core::{Address, ObjectId};
use preapply_engine::unstable::{
    Accounts, Clusters, Draft, Inquiry, Ledger, Observation, Secrets, Stop, summarize,
};
use preapply_providers::unstable::kubernetes::{KUBERNETES, ResourceType};
use preapply_providers::unstable::subject_of_type;
use preapply_tfstate::{Instance, State};
use semver::Version;
use serde_json::json;

use super::adopt;
use super::ending::Ending;
use super::local_state::{lock, read, save};
use crate::system::Connections;
use crate::{Error, Options};

/// The provider's version is not known. This one hides the most keys, and a key that is missing
/// from an entry comes back with the next refresh, where one too many would be deleted.
const MOST_RESERVED_PROVIDER: Version = Version::new(1, 11, 0);

/// How many unrelated entries are enough to tell whether this is the state's cluster.
const WITNESSES: usize = 256;

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
    name: &Path,
    address: &Address,
    id: &str,
) -> Result<Ending, Stop> {
    let object = &adopt::identify(address, id)?;
    if !ResourceType::parse(address.resource_type()).is_some_and(ResourceType::is_account) {
        let why = format!(
            "--state takes only service accounts; without it, the provider reads {address}"
        );
        return Err(Error::Input(why).into());
    }
    let mut file = File::options()
        .read(true)
        .write(true)
        .open(options.dir.join(name))
        .map_err(Error::io("open", name))?;
    lock(&file, name, options).await?;
    let state = read(&mut file, name)?;
    let stored = summarize(relevant(&state, address, object), &Versions::new())?;
    match stored.object(address) {
        Some(held) if held == object => {
            return Ok(adopt::already_held(address, object));
        }
        _ if state.get(address).is_some() => {
            return Err(Error::Input(format!(
                "{address} holds another object in {}; choose another address",
                name.display()
            ))
            .into());
        }
        _ => {}
    }

    let (provider, source) = closest_provider(&state, address);
    let (config, plan) = pretend_plan(address, &provider, object);
    let seen = Observation::with_summary(Arc::new(config), state, stored, plan);
    let clusters = Connections::new(options, None, secrets)?;
    adopt::require_live(&clusters, &provider, &seen, object).await?;
    let proposals = decide_once_ready(options, &clusters, &seen, address, object).await?;
    if proposals.is_empty() {
        return Err(adopt::not_adopted(object).into());
    } else if proposals.iter().any(Proposal::is_blocked) {
        ledger.leave_open(proposals);
        return Ok(Ending::Usual);
    }
    let edits: Vec<_> = proposals.iter().flat_map(Proposal::edits).collect();
    let mut draft = Draft::new({ seen }.state);
    let sources = source.map(|source| (KUBERNETES, source)).into_iter().collect();
    draft.apply(&edits, &Default::default(), &Config::default(), &sources)?;
    save(&mut file, name, draft, ledger)?;
    ledger.add_repaired(proposals);
    Ok(Ending::Usual)
}

/// The entries that can bear on this adoption, so that a huge state costs no more than its text.
fn relevant<'s>(
    state: &'s State,
    address: &Address,
    object: &ObjectId,
) -> impl Iterator<Item = Instance<'s>> {
    let entries = state.instances().filter(is_kubernetes).enumerate();
    let bears_on_it = move |(position, instance): &(usize, Instance<'_>)| {
        let has = |text: &str| instance.entry.as_json().contains(text);
        let may_hold_it = match subject_of_type(instance.address.resource_type()) {
            Some(any) if any.kind.is_empty() => has(&object.kind) && has(&object.name),
            subject => subject.is_some_and(|it| it.kind == object.kind) && has(&object.path()),
        };
        *position < WITNESSES || instance.address == *address || may_hold_it
    };
    entries.filter(bears_on_it).map(|(_, instance)| instance)
}

/// A plan that creates the account, and a block that would change nothing of it.
fn pretend_plan(address: &Address, provider: &ProviderRef, object: &ObjectId) -> (Config, Plan) {
    let after = json!({"metadata": [{"name": object.name, "namespace": object.namespace}]});
    let (mut config, mut plan) = (Config::default(), Plan::default());
    plan.insert(
        address.clone(),
        ResourceChange { action: Action::Create, after, ..ResourceChange::default() },
    );
    let block = ResourceConfig {
        provider: provider.clone(),
        ignore_changes: vec![Vec::new()],
        ..ResourceConfig::default()
    };
    config.resources.insert(address.block(), block);
    (config, plan)
}

/// Asks the rules, and again after waiting for the account's token if they want that.
async fn decide_once_ready(
    options: &Options,
    clusters: &Connections<'_>,
    seen: &Observation,
    address: &Address,
    object: &ObjectId,
) -> Result<Vec<Proposal>, Stop> {
    let policy = adopt::restrict(options.policy()?, address);
    let versions = Versions::from([(KUBERNETES, MOST_RESERVED_PROVIDER)]);
    let wanted = Accounts {
        name: object.name.clone(),
        namespaces: object.namespace.iter().cloned().collect(),
        with_token: true,
    };
    let began = Instant::now();
    loop {
        let proposals = Inquiry::new(clusters, &versions, &policy).decide(seen).await?;
        let Some(Repair::Wait(provider, Waiting::Account { .. })) =
            proposals.iter().flat_map(|proposal| &proposal.repairs).next()
        else {
            return Ok(proposals);
        };
        let left = options.timeout.saturating_sub(began.elapsed());
        let late = clusters.await_accounts(provider, &wanted, left).await?;
        if !late.is_empty() {
            return Err(Stop::Blocked(late));
        } else if left.is_zero() {
            let why = format!("{object} does not list its token; check kube-controller-manager");
            return Err(Error::Input(why).into());
        }
    }
}

fn is_kubernetes(instance: &Instance<'_>) -> bool {
    ResourceType::parse(instance.address.resource_type()).is_some()
}

/// The provider block and source of the closest Kubernetes entry. If the configuration names
/// another block, Terraform corrects the entry on its next write.
fn closest_provider(state: &State, address: &Address) -> (ProviderRef, Option<String>) {
    let block = address.block();
    let relatives = state.instances().filter(is_kubernetes);
    let parsed = relatives.filter_map(|instance| {
        Some((ProviderRef::from_state(KUBERNETES, instance.provider).ok()?, instance))
    });
    let usable = parsed.filter(|(provider, _)| block.module().starts_with(&provider.module));
    let closest = usable.max_by_key(|(provider, instance)| {
        (instance.address.block() == block, provider.alias.is_none())
    });
    match closest {
        Some((provider, instance)) => {
            (provider, instance.provider.split('"').nth(1).map(Into::into))
        }
        None if state.terraform_version().is_some_and(|version| version.starts_with("0.12.")) => {
            (ProviderRef::default_of(KUBERNETES), None)
        }
        // OpenTofu reads this source as its own.
        None => (
            ProviderRef::default_of(KUBERNETES),
            Some("registry.terraform.io/hashicorp/kubernetes".into()),
        ),
    }
}
