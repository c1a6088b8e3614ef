//! `adopt --state`: an account into a state file, with no Terraform and no configuration.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use preapply_core::unstable::{
    Action, Changes, Claims, Config, Plan, Proposal, ProviderRef, Repair, ResourceConfig, Role,
    Step, StoredState, World,
};
use preapply_core::{Address, ObjectId, ResourceType};
use preapply_tfstate::{Instance, State};
use semver::Version;
use serde_json::json;

use super::local_state::{lock, read, save};
use super::{adopt, conclude};
use crate::engine::{Clusters, Contexts, Draft, Source, is_kubernetes, not_ready, summarize};
use crate::error::Stop;
use crate::{Error, Options, Report};

/// The provider's version is not known. This one hides the most keys, and a key that is missing
/// from an entry comes back with the next refresh, where one too many would be deleted.
const MOST_RESERVED_PROVIDER: Version = Version::new(1, 11, 0);

/// How many unrelated entries are enough to tell whether this is the state's cluster.
const WITNESSES: usize = 256;

/// Puts the service account `id` (`namespace/name`) into the state in `file`, at `address`.
///
/// It runs no Terraform. The cluster is the one that an empty provider block would use, unless
/// the options name another. `file` is relative to [`Options::dir`], and is left as UTF-8.
pub async fn adopt_into_file(
    options: &Options,
    file: &Path,
    address: &Address,
    id: &str,
) -> Result<Report, Error> {
    let (resource_type, object) = adopt::identify(address, id)?;
    if !resource_type.is_account() {
        return Err(Error::Input(format!(
            "--state takes only service accounts; without it, the provider reads {address}"
        )));
    }
    conclude(options, run(options, file, address, &object).await)
}

async fn run(
    options: &Options,
    name: &Path,
    address: &Address,
    object: &ObjectId,
) -> Result<Report, Stop> {
    let mut file = File::options()
        .read(true)
        .write(true)
        .open(options.dir.join(name))
        .map_err(Error::io("open", name))?;
    lock(&file, name, options).await?;
    let state = read(&mut file, name)?;
    let stored = summarize(relevant(&state, address, object))?;
    match stored.object(address) {
        Some(held) if held == object => return Ok(adopt::already_held(address, object)),
        _ if state.get(address).is_some() => {
            return Err(Error::Input(format!(
                "{address} holds another object in {}; choose another address",
                name.display()
            ))
            .into());
        }
        _ => {}
    }

    let (provider, source) = provider_of(&state, address);
    let proposals = decide(options, &stored, address, provider, object).await?;
    if proposals.is_empty() {
        return Err(adopt::absent(object).into());
    }
    if proposals.iter().any(Proposal::is_blocked) {
        return Ok(Report::new(proposals.into_iter().map(|proposal| proposal.finding).collect()));
    }
    let repairs: Vec<_> = proposals.iter().flat_map(|proposal| &proposal.repairs).collect();
    let mut draft = Draft::new(state);
    draft.apply(&repairs, &Default::default(), &Config::default(), source.as_deref())?;
    let backup = save(&mut file, name, draft, &options.dir)?;

    let mut report = Report::new(proposals.iter().map(Proposal::repaired).collect());
    report.notes.push(format!("The file's backup is in {backup}."));
    Ok(report)
}

/// The entries that can bear on this adoption, so that a huge state costs no more than its text.
fn relevant<'s>(
    state: &'s State,
    address: &Address,
    object: &ObjectId,
) -> impl Iterator<Item = Instance<'s>> {
    let entries = state.instances().filter(is_kubernetes).enumerate();
    let bears_on_it = move |(position, instance): &(usize, Instance<'_>)| {
        let mentions = |text: &str| instance.entry.as_json().contains(text);
        let may_hold_it = match ResourceType::parse(instance.address.resource_type()) {
            Some(kind) if kind.role() == Role::Manifest => {
                mentions(&object.kind) && mentions(&object.name)
            }
            kind => kind.is_some_and(ResourceType::is_account) && mentions(&object.path()),
        };
        *position < WITNESSES || instance.address == *address || may_hold_it
    };
    entries.filter(bears_on_it).map(|(_, instance)| instance)
}

/// Asks the rules, with a plan that creates the account and a block that would change nothing.
async fn decide(
    options: &Options,
    state: &StoredState,
    address: &Address,
    provider: ProviderRef,
    object: &ObjectId,
) -> Result<Vec<Proposal>, Stop> {
    let after = json!({"metadata": [{"name": object.name, "namespace": object.namespace}]});
    let (mut plan, mut config) = (Plan::default(), Config::default());
    plan.insert(address.clone(), Step { action: Action::Create, after, ..Step::default() });
    config.resources.insert(
        address.block(),
        ResourceConfig { provider, ignore_changes: vec![Vec::new()], ..ResourceConfig::default() },
    );

    let (policy, snapshot) = (&adopt::restrict(options.policy()?, address), &Default::default());
    let world = World {
        plan: &plan,
        state,
        config: &config,
        snapshot,
        changes: &Changes::new(&plan, &config),
        claims: &Claims::new(&plan, state, &config),
        versions: &[(Default::default(), MOST_RESERVED_PROVIDER)].into(),
        policy,
    };
    let mut clusters = Clusters::new(options, Contexts::new(&options.contexts, &config)?);
    let began = Instant::now();
    loop {
        let proposals = clusters.decide(world, Source::Nowhere).await?;
        let Some(Repair::AwaitAccount { provider, .. }) =
            proposals.iter().flat_map(|proposal| &proposal.repairs).next()
        else {
            return Ok(proposals);
        };
        let wait = &preapply_kube::Wait::namespaces(object.namespace.clone())
            .account(&object.name)
            .with_token(true);
        let left = options.timeout.saturating_sub(began.elapsed());
        let late = clusters
            .call(provider, Source::Nowhere, |api| async move { wait.run_on(&api, left).await })
            .await?;
        if !late.is_empty() {
            return Err(Stop::Blocked(
                late.iter().map(|late| not_ready(late, &object.name, options.timeout)).collect(),
            ));
        } else if left.is_zero() {
            return Err(Error::Input(format!(
                "{object} does not list its token; check kube-controller-manager"
            ))
            .into());
        }
        clusters.forget_objects();
    }
}

/// The provider block and source of the closest Kubernetes entry. If the configuration names
/// another block, Terraform corrects the entry on its next write.
fn provider_of(state: &State, address: &Address) -> (ProviderRef, Option<String>) {
    let block = address.block();
    let relatives = state.instances().filter(is_kubernetes);
    let parsed = relatives
        .filter_map(|instance| Some((ProviderRef::from_state(instance.provider).ok()?, instance)));
    let usable = parsed.filter(|(provider, _)| block.module().starts_with(&provider.module));
    let closest = usable.max_by_key(|(provider, instance)| {
        (instance.address.block() == block, provider.alias.is_none())
    });
    match closest {
        Some((provider, instance)) => {
            (provider, instance.provider.split('"').nth(1).map(Into::into))
        }
        None if state.terraform_version().is_some_and(|version| version.starts_with("0.12.")) => {
            (ProviderRef::default(), None)
        }
        // OpenTofu reads this source as its own.
        None => (ProviderRef::default(), Some("registry.terraform.io/hashicorp/kubernetes".into())),
    }
}
