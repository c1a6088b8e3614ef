//! A state with edits that are not pushed yet, and the list of them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use preapply_core::Address;
use preapply_core::unstable::{Action, Config, Field, NewEntry, Origin, Plan, StateEdit, Stored};
use preapply_judge::unstable::Edited;
use preapply_tfstate::{Entry, State};
use serde_json::{Value, json};

use crate::error::Error;
use crate::journal::{Edit, Irreversible, Journal, Move, SavedField, Standing};
use crate::pending_moves;
use crate::ports::{Rehearsal, Sources};

const DEPENDENCIES: &str = "dependencies";
const SENSITIVE: &str = "sensitive_attributes";

/// A state with edits that are not pushed yet.
pub struct Draft {
    before: State,
    state: State,
    edits: Vec<Edit>,
    /// Every address whose entry has changed, come or gone.
    touched: BTreeSet<Address>,
    /// Entries that hold planned values, and must never be pushed so.
    seeds: HashSet<Address>,
}

/// The entries that the provider's import has made.
pub type Imported = BTreeMap<Address, Entry>;

impl Draft {
    /// One with no edit yet.
    pub fn new(state: State) -> Self {
        Self {
            before: state.clone(),
            state,
            edits: Vec::new(),
            touched: BTreeSet::new(),
            seeds: HashSet::new(),
        }
    }

    /// The state that it was made from.
    pub(super) fn base(&self) -> &State {
        &self.before
    }

    pub(super) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn is_changed(&self) -> bool {
        !self.touched.is_empty()
    }

    pub(super) fn touched(&self) -> impl Iterator<Item = &Address> {
        self.touched.iter()
    }

    /// The edits, as the judge takes them.
    pub(super) fn edited(&self) -> Vec<Edited> {
        self.edits.iter().flat_map(Edit::edited).collect()
    }

    pub(super) fn seeds(&self) -> Vec<&Address> {
        self.seeds.iter().collect()
    }

    /// Makes `edits`.
    pub fn apply(
        &mut self,
        edits: &[&StateEdit],
        imported: &Imported,
        config: &Config,
        sources: &Sources,
    ) -> Result<(), Error> {
        // Amendments name the addresses from before any move.
        let (mut moves, mut rebuilt_entries, mut adoptions) =
            (Vec::new(), Vec::new(), BTreeMap::new());
        for edit in edits {
            match edit {
                StateEdit::Amend { address, fields } => self.amend(address, fields)?,
                StateEdit::Withdraw { address } => self.withdraw(address),
                // Two rules may ask for one drop.
                StateEdit::Drop { address } if self.state.get(address).is_none() => {}
                StateEdit::Drop { address } => {
                    self.withdraw(address);
                    self.edits.push(Edit::Dropped { address: address.clone() });
                }
                StateEdit::Move { from, to, rebuilt } => {
                    moves.push(Move {
                        from: from.clone(),
                        to: to.clone(),
                        rebuilt: rebuilt.is_some(),
                    });
                    rebuilt_entries.extend(rebuilt);
                }
                // Two rules may ask for one adoption.
                StateEdit::Adopt(entry) => drop(adoptions.entry(&entry.address).or_insert(entry)),
            }
        }
        // A pending move that these edits would cancel is made with them.
        let targets: Vec<&Address> =
            adoptions.keys().copied().chain(moves.iter().map(|moved| &moved.to)).collect();
        let mut pending = pending_moves::cancelled_by(&self.state, config, &targets);
        let leaving: HashSet<&Address> = moves.iter().map(|moved| &moved.from).collect();
        pending.retain(|(from, _)| !leaving.contains(from));
        moves.extend(pending.into_iter().map(|(from, to)| Move { from, to, rebuilt: false }));

        if !moves.is_empty() {
            let pairs: Vec<_> =
                moves.iter().map(|moved| (moved.from.clone(), moved.to.clone())).collect();
            self.state.rename(&pairs).map_err(Error::editing)?;
            self.touched.extend(pairs.into_iter().flat_map(<[Address; 2]>::from));
            self.edits.push(Edit::Moved { moves });
        }
        for entry in rebuilt_entries {
            self.rebuild(entry, imported, sources)?;
        }
        for entry in adoptions.into_values() {
            let replaced = self.put(entry, imported, sources)?.is_some();
            self.edits.push(Edit::Adopted { address: entry.address.clone(), replaced });
        }
        Ok(())
    }

    /// Replaces each seed's attributes with what the provider read for it in a rehearsal.
    pub(super) fn refresh_seeds(&mut self, rehearsal: &Rehearsal) -> Result<(), Error> {
        let Rehearsal { plan, refreshed } = rehearsal;
        for address in self.seeds.clone() {
            let Some(change) =
                plan.change(&address).filter(|change| change.action != Action::Create)
            else {
                continue;
            };
            // Only the refreshed state says which attributes this release marks as sensitive.
            let marks =
                refreshed.as_ref().and_then(|state| state.get(&address)?.entry.get(&[SENSITIVE]));
            let attributes = Some(change.before.clone());
            self.set(
                &address,
                &[(vec!["attributes".into()], attributes), (vec![SENSITIVE.into()], marks)],
            )?;
            self.seeds.remove(&address);
        }
        Ok(())
    }

    /// Gives the other mark to each adopted entry that `plan`, which has them, leaves alone.
    pub(super) fn mark_idle_adoptions(&mut self, plan: &Plan) -> Result<(), Error> {
        for edit in self.edited() {
            let Edited::Adopted(address) = edit else { continue };
            let listed = self.state.get(&address).and_then(|it| it.entry.get(&[DEPENDENCIES]));
            if plan.change(&address).is_some_and(|it| it.action == Action::Nothing)
                && let Some(Value::Array(mut listed)) = listed
                && let Some(mark) = listed.iter_mut().find(|it| *it == Stored::ADOPTION_MARK)
            {
                *mark = Stored::IDLE_ADOPTION_MARK.into();
                self.set(&address, &[(vec![DEPENDENCIES.into()], Some(listed.into()))])?;
            }
        }
        Ok(())
    }

    /// Puts in an entry that `undo` leaves alone, and returns the one that was there.
    pub(super) fn put(
        &mut self,
        new: &NewEntry,
        imported: &Imported,
        sources: &Sources,
    ) -> Result<Option<Entry>, Error> {
        let mapped = || {
            Entry::from_value(
                &json!({"schema_version": new.schema_version, "attributes": new.attributes}),
            )
        };
        let mut entry =
            imported.get(&new.address).cloned().map_or_else(mapped, Ok).map_err(Error::editing)?;
        let dependencies = Some(json!(new.dependencies)).filter(|_| !new.dependencies.is_empty());
        entry.set(&[DEPENDENCIES], dependencies.as_ref()).map_err(Error::editing)?;
        if let Origin::Planned { sensitive } = &new.origin {
            let paths = sensitive.iter().map(|name| json!([{"type": "get_attr", "value": name}]));
            entry.set(&[SENSITIVE], Some(&paths.collect())).map_err(Error::editing)?;
        }
        if new.origin == Origin::Refresh {
            self.seeds.insert(new.address.clone());
        }
        self.touched.insert(new.address.clone());
        let source = sources.get(&new.provider.name).map(String::as_str);
        self.state.put(&new.address, &new.provider.to_state(source), entry).map_err(Error::editing)
    }

    /// Takes an entry out in a way that `undo` leaves alone.
    pub(super) fn withdraw(&mut self, address: &Address) {
        self.state.remove(address);
        self.touched.insert(address.clone());
    }

    /// Gives `address` the entry that it has in `original`, or none.
    pub(super) fn restore(&mut self, address: &Address, original: &State) -> Result<(), Error> {
        self.withdraw(address);
        let Some(old) = original.get(address) else { return Ok(()) };
        self.state.put(address, old.provider, old.entry.clone()).map(drop).map_err(Error::editing)
    }

    pub(super) fn amend(&mut self, address: &Address, fields: &[Field]) -> Result<(), Error> {
        let before = self.set(address, fields)?;
        self.edits.push(Edit::Amended { address: address.clone(), before });
        Ok(())
    }

    /// Changes fields in a way that `undo` leaves alone, and returns what they were.
    pub(super) fn set(
        &mut self,
        address: &Address,
        fields: &[Field],
    ) -> Result<Vec<SavedField>, Error> {
        let missing = || Error::editing(preapply_tfstate::Error::NotFound(address.clone().into()));
        let instance = self.state.get(address).ok_or_else(missing)?;
        let (provider, mut entry) = (instance.provider.to_owned(), instance.entry.clone());
        let mut before = Vec::new();
        for (path, value) in fields {
            before.push(SavedField { path: path.clone(), value: entry.get(path) });
            entry.set(path, value.as_ref()).map_err(Error::editing)?;
        }
        self.touched.insert(address.clone());
        self.state.put(address, &provider, entry).map_err(Error::editing)?;
        Ok(before)
    }

    pub(super) fn take_back(
        &mut self,
        journal: &Journal,
        selected: fn(Standing) -> bool,
    ) -> Result<Vec<Address>, Irreversible> {
        let changed = journal.take_back(&mut self.state, selected)?;
        self.touched.extend(changed.iter().cloned());
        Ok(changed)
    }

    /// The state before, the state after at the next serial, and the edits between them.
    pub fn finish(mut self) -> Result<(State, State, Vec<Edit>), Error> {
        if let Some(seed) = self.seeds.iter().min() {
            return Err(Error::State(format!(
                "the provider has not read {seed}, so nothing is written; plan it without -exclude"
            )));
        }
        self.state.advance_serial().map_err(Error::editing)?;
        Ok((self.before, self.state, self.edits))
    }

    /// The other type's attributes replace the old ones. A taint stays.
    fn rebuild(
        &mut self,
        new: &NewEntry,
        imported: &Imported,
        sources: &Sources,
    ) -> Result<(), Error> {
        let old = self.put(new, imported, sources)?;
        let kept = ["status", "create_before_destroy"]
            .map(|name| (vec![name.to_owned()], old.as_ref().and_then(|old| old.get(&[name]))));
        self.set(&new.address, &kept).map(drop)
    }
}
