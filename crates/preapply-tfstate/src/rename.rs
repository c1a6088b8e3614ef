//! Moves entries, and whatever refers to them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use preapply_core::Address;
use serde_json::json;

use crate::json::Json;
use crate::{Entry, Error, State};

/// For each resource that entries left, the resources that take its place in a reference.
type Successors = HashMap<String, BTreeSet<String>>;

/// Where each entry that moves starts, and where it ends up.
type Moves<'a> = HashMap<&'a Address, &'a Address>;

impl State {
    /// Moves each entry, with its deposed ones, from the first address of a pair to the second,
    /// and updates the `dependencies` and check results that refer to it. On an error nothing
    /// has changed.
    pub fn rename(&mut self, moves: &[(Address, Address)]) -> Result<(), Error> {
        let mut deposed = HashMap::<Address, Vec<String>>::new();
        for instance in self.instances() {
            if let Some(key) = instance.deposed {
                deposed.entry(instance.address).or_default().push(key.into());
            }
        }
        let mut renamed = self.clone();
        for (from, to) in moves {
            let keys = deposed.remove(from).unwrap_or_default();
            for key in [None].into_iter().chain(keys.iter().cloned().map(Some)) {
                renamed.move_entry(from, to, key)?;
            }
            deposed.entry(to.clone()).or_default().extend(keys);
        }
        let moves = end_to_end(moves);
        let successors = renamed.successors(&moves);
        renamed.rewrite_dependencies(&successors)?;
        renamed.rewrite_checks(&moves, &successors)?;
        *self = renamed;
        Ok(())
    }

    fn move_entry(
        &mut self,
        from: &Address,
        to: &Address,
        deposed: Option<String>,
    ) -> Result<(), Error> {
        let not_found = || Error::NotFound(from.clone().into());
        let resource =
            Arc::make_mut(self.resources.get_mut(&from.with_key(None)).ok_or_else(not_found)?);
        let slot = resource
            .slots
            .get_mut(&(from.key().cloned(), deposed.clone()))
            .and_then(Option::take)
            .ok_or_else(not_found)?;
        resource.edited = true;
        let provider = slot.provider.or_else(|| resource.provider.clone()).unwrap_or_default();
        match self.insert(to, deposed, &provider, slot.entry)? {
            Some(_) => Err(Error::Occupied(to.clone().into())),
            None => Ok(()),
        }
    }

    fn successors(&self, moves: &Moves<'_>) -> Successors {
        let arrived: HashSet<&Address> = moves.values().copied().collect();
        let stayed = self.instances().filter(|instance| !arrived.contains(&instance.address));
        let occupied: HashSet<Address> = stayed.map(|instance| instance.address.block()).collect();
        let mut successors = Successors::new();
        for (from, to) in moves.iter().map(|(from, to)| (from.block(), to.block())) {
            let blocks = successors.entry(from.to_string()).or_default();
            blocks.insert(to.to_string());
            // Entries that stayed behind are still depended on.
            blocks.extend(occupied.get(&from).map(Address::to_string));
        }
        successors
    }

    fn rewrite_dependencies(&mut self, successors: &Successors) -> Result<(), Error> {
        for (address, resource) in &mut self.resources {
            let resource = Arc::make_mut(resource);
            // Terraform 0.12 also wrote `depends_on`, relative to the module.
            let module = address.block().module().to_string();
            let prefix = if module.is_empty() { module } else { module + "." };
            for slot in resource.slots.values_mut().flatten() {
                resource.edited |= rewrite_list(&mut slot.entry, "dependencies", "", successors)?;
                resource.edited |=
                    rewrite_list(&mut slot.entry, "depends_on", &prefix, successors)?;
            }
        }
        Ok(())
    }

    fn rewrite_checks(&mut self, moves: &Moves<'_>, successors: &Successors) -> Result<(), Error> {
        let Some(json) = self.fields.get_mut("check_results") else { return Ok(()) };
        let mut checks: Vec<Entry> = json.items()?.into_iter().map(Entry).collect();
        let mut is_edited = false;
        for check in &mut checks {
            let block = check.get(&["config_addr"]);
            // A resource that was split has no one successor. The next plan checks it anew.
            let successor = block
                .and_then(|block| successors.get(block.as_str()?))
                .filter(|blocks| blocks.len() == 1);
            let Some(successor) = successor.and_then(BTreeSet::first) else { continue };
            check.set(&["config_addr"], Some(&json!(successor)))?;
            rewrite_objects(check, moves)?;
            is_edited = true;
        }
        if is_edited {
            *json = Json::array(&checks.into_iter().map(|check| check.0).collect::<Vec<_>>(), 1);
        }
        Ok(())
    }
}

/// Joins moves that follow on from each other.
fn end_to_end(moves: &[(Address, Address)]) -> Moves<'_> {
    let mut starts = HashMap::new();
    for (from, to) in moves {
        let start = starts.remove(from).unwrap_or(from);
        starts.insert(to, start);
    }
    starts.into_iter().map(|(end, start)| (start, end)).collect()
}

/// Rewrites the instances that one check result names.
fn rewrite_objects(check: &mut Entry, moves: &Moves<'_>) -> Result<(), Error> {
    let mut fields = check.0.fields()?;
    let Some(list) = fields.get_mut("objects") else { return Ok(()) };
    let mut objects = list.items()?;
    if objects.is_empty() {
        return Ok(());
    }
    for object in &mut objects {
        let mut entry = Entry(object.clone());
        let from = entry.get(&["object_addr"]).and_then(|from| from.as_str()?.parse().ok());
        if let Some(to) = from.and_then(|from: Address| moves.get(&from).copied()) {
            entry.set(&["object_addr"], Some(&json!(to)))?;
            *object = entry.0;
        }
    }
    *list = Json::array(&objects, 3);
    check.0 = Json::object(&fields, 2);
    Ok(())
}

/// Rewrites the addresses in one list of `entry`, which are relative to `prefix`.
fn rewrite_list(
    entry: &mut Entry,
    field: &str,
    prefix: &str,
    successors: &Successors,
) -> Result<bool, Error> {
    let listed = entry.as_json().contains(field).then(|| entry.get(&[field])).flatten();
    let Some(Ok(addresses)) = listed.map(serde_json::from_value::<BTreeSet<String>>) else {
        return Ok(false);
    };
    let mut rewritten = BTreeSet::new();
    for address in &addresses {
        match successors.get(&format!("{prefix}{address}")) {
            Some(blocks) => rewritten.extend(
                blocks.iter().filter_map(|block| block.strip_prefix(prefix)).map(str::to_owned),
            ),
            None => rewritten.extend([address.clone()]),
        }
    }
    if rewritten != addresses {
        entry.set(&[field], Some(&json!(rewritten)))?;
    }
    Ok(rewritten != addresses)
}
