//! Changes the state by compare-and-swap, with a journal entry before every push.

use preapply_core::unstable::{ProviderRef, StoredState, provider_of, read_entry};
use preapply_core::{Address, Finding, ResourceType, Rule, Status};
use preapply_terraform::unstable::{self as terraform, Configuration, Pushed, Terraform};
use preapply_tfstate::{Instance, State};

use super::Draft;
use crate::Error;
use crate::error::Stop;
use crate::journal::{Journal, Refusal, Standing};

/// How often other writers may get there first.
pub(super) const MAX_RACES: usize = 5;

#[derive(Clone, Copy)]
pub(crate) struct Store<'a> {
    terraform: &'a Terraform,
    is_encrypted: bool,
}

impl<'a> Store<'a> {
    pub(crate) fn new(terraform: &'a Terraform, configuration: &Configuration) -> Self {
        Self { terraform, is_encrypted: configuration.is_encrypted }
    }

    /// The state; a new, empty one if there is none yet.
    pub(crate) async fn pull(self) -> Result<State, Stop> {
        let new = || State::new(&self.terraform.engine.version.to_string());
        match State::parse(self.terraform.pull().await?) {
            Err(preapply_tfstate::Error::Empty) => Ok(new()),
            Ok(state)
                if state.lineage().is_empty()
                    && state.serial() == 0
                    && state.instances().next().is_none() =>
            {
                Ok(new())
            }
            parsed => Ok(parsed
                .map_err(|error| Error::State(format!("cannot read the pulled state: {error}")))?),
        }
    }

    /// Pushes `draft`, if the state is still the one that it was made from.
    pub(super) async fn commit(self, journal: &mut Journal, draft: Draft) -> Result<Pushed, Stop> {
        let (before, after, edits) = draft.finish()?;
        if before.lineage().is_empty() {
            let why = "the state has no lineage, so Terraform would push over anyone's changes; \
                       give it one with an apply";
            return Err(Error::State(why.into()).into());
        }
        journal.announce(&before, &after, edits, self.is_encrypted)?;
        tracing::info!("pushing the state (it was at serial {})", before.serial());
        let pushed = self.terraform.push(&after.to_bytes()).await;
        // After any other failure the write may have arrived, so its record stays.
        if matches!(pushed, Ok(Pushed::LostRace) | Err(terraform::Error::Locked { .. })) {
            journal.retract()?;
        }
        Ok(pushed?)
    }

    /// Pulls, edits and pushes, and starts again if someone else wrote in between.
    pub(super) async fn update<T>(
        self,
        journal: &mut Journal,
        edit: impl Fn(&mut Draft, &Journal) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        for _ in 0..MAX_RACES {
            let mut draft = Draft::new(self.pull().await?);
            let result = edit(&mut draft, journal)?;
            if !draft.is_changed() || self.commit(journal, draft).await? == Pushed::Stored {
                return Ok(result);
            }
        }
        Err(outrun())
    }

    /// Reverses the `selected` writes, and returns the addresses that changed.
    pub(crate) async fn take_back(
        self,
        journal: &mut Journal,
        selected: fn(Standing) -> bool,
    ) -> Result<Vec<Address>, Stop> {
        let changed = self
            .update(journal, |draft, journal| {
                draft.take_back(journal, selected).map_err(|why| refusal(why, journal))
            })
            .await?;
        journal.mark(selected, Standing::Undone)?;
        Ok(changed)
    }
}

/// What the rules read of these entries.
pub(crate) fn summarize<'s>(
    entries: impl Iterator<Item = Instance<'s>>,
) -> Result<StoredState, Error> {
    let mut stored = Vec::new();
    for instance in
        entries.filter(|instance| provider_of(instance.address.resource_type()).is_some())
    {
        // serde's message could quote a secret.
        let malformed = || {
            Error::State(format!(
                "the entry of {} is not as the provider writes it; restore it from a backup",
                instance.address
            ))
        };
        let provider = ProviderRef::from_state(instance.provider).map_err(|_| malformed())?;
        stored.extend(
            read_entry(instance.address.clone(), provider, instance.entry.as_json())
                .map_err(|_| malformed())?,
        );
    }
    Ok(stored.into_iter().collect())
}

pub(crate) fn is_kubernetes(instance: &Instance<'_>) -> bool {
    ResourceType::parse(instance.address.resource_type()).is_some()
}

pub(super) fn outrun() -> Stop {
    let message = format!(
        "Someone else wrote the state first, {MAX_RACES} times in a row. Their writes are kept."
    );
    Stop::blocked(Rule::StateChanged, message, "Run again once the other runs have finished.")
}

fn refusal(why: Refusal, journal: &Journal) -> Stop {
    let (address, message) = match why {
        Refusal::Changed(address) => (
            address,
            "This entry has changed since the repair, and taking the repair back would lose that \
             work.",
        ),
        Refusal::NoBackup(address) => (
            address,
            "This entry was made anew for another type, and there is no backup of the old one.",
        ),
        Refusal::Edit(error) => return Error::editing(error).into(),
    };
    let record = journal.location().unwrap_or_default();
    let help = format!(
        "If it must go back, do so with `terraform state rm`, `state mv` or `import`. {record} \
         has the list of edits."
    );
    let mut finding = Finding::new(Rule::StateChanged, Status::Blocked, message, help);
    finding.address = Some(*address);
    Stop::Blocked(vec![finding])
}
