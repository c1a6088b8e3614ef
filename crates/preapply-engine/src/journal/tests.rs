use preapply_core::Address;
use preapply_tfstate::Entry;
use serde_json::{Value, json};

use super::runs::RUNS_KEPT;
use super::*;

/// A run as the first release stored it, and the state that it left. Never edit these.
const FORMAT_1: [(&str, &str); 2] = [
    ("record.json", include_str!("format-1/record.json")),
    ("before-1.tfstate", include_str!("format-1/before-1.tfstate")),
];
const FORMAT_1_AFTER: &str = include_str!("format-1/after.tfstate");

fn stored(files: &[(&str, &str)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    let folder = dir.path().join(".preapply/run-0001");
    fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    dir
}

/// A stopped run and the one that finished it, and the state that they left. Never edit these.
fn stored_in_format_2() -> (tempfile::TempDir, State) {
    let dir = stored(&[
        (RECORD, include_str!("format-2/stopped.json")),
        ("before-1.tfstate", include_str!("format-2/before-1.tfstate")),
    ]);
    let second = dir.path().join(".preapply/run-0002");
    fs::create_dir(&second).unwrap();
    fs::write(second.join(RECORD), include_str!("format-2/finished.json")).unwrap();
    (dir, parse(include_str!("format-2/after.tfstate")))
}

fn parse(text: &str) -> State {
    State::parse(text.into()).unwrap()
}

fn entries(state: &State) -> HashMap<String, Value> {
    let value = |entry: &Entry| serde_json::from_str(entry.as_json()).unwrap();
    state
        .instances()
        .map(|instance| (instance.address.to_string(), value(instance.entry)))
        .collect()
}

fn chain(dir: &Path, lineage: &str) -> Result<Vec<Journal>, Error> {
    Journal::new(dir).chain(lineage, "default", None)
}

fn take_back(dir: &Path, state: &mut State) -> Result<Vec<Address>, Irreversible> {
    chain(dir, state.lineage()).unwrap()[0].take_back(state, Standing::is_in_effect)
}

#[test]
fn format_1_takes_back_every_kind_of_edit() {
    let (dir, mut state) = (stored(&FORMAT_1), parse(FORMAT_1_AFTER));
    assert_eq!(take_back(dir.path(), &mut state).unwrap().len(), 5);
    assert_eq!(entries(&state), entries(&parse(FORMAT_1[1].1)));
}

#[test]
fn format_2_takes_back_a_chain_of_runs_in_its_own_workspace() {
    let (dir, mut state) = stored_in_format_2();
    assert!(Journal::new(dir.path()).chain(state.lineage(), "copy", None).unwrap().is_empty());
    for run in chain(dir.path(), state.lineage()).unwrap() {
        run.take_back(&mut state, Standing::is_in_effect).unwrap();
    }
    assert_eq!(entries(&state), entries(&parse(include_str!("format-2/before-1.tfstate"))));
}

#[test]
fn format_2_knows_an_entry_that_was_moved_and_then_changed() {
    let dir = stored_in_format_2().0;
    let moved = include_str!("format-2/after.tfstate")
        .replace(r#""name": "team""#, r#""name": "elsewhere""#)
        .replace(r#""id": "team""#, r#""id": "team", "timeouts": null"#);
    let refusal = take_back(dir.path(), &mut parse(&moved));
    assert!(matches!(refusal, Err(Irreversible::Moved { to, .. }) if to.name() == "elsewhere"));
}

#[test]
fn work_on_an_edited_entry_stops_it_and_other_work_is_kept() {
    let (dir, mut state) = (stored(&FORMAT_1), parse(FORMAT_1_AFTER));
    let entry = || Entry::from_value(&json!({"attributes": {"id": "later"}})).unwrap();
    let (later, adopted) = (
        "null_resource.later".parse().unwrap(),
        "kubernetes_namespace_v1.adopted".parse().unwrap(),
    );
    state.put(&later, "provider.null", entry()).unwrap();
    let mut undone = state.clone();
    take_back(dir.path(), &mut undone).unwrap();
    assert!(undone.get(&later).is_some() && undone.get(&adopted).is_none());

    state.put(&adopted, "provider.kubernetes", entry()).unwrap();
    assert!(
        matches!(take_back(dir.path(), &mut state), Err(Irreversible::Changed(address)) if *address == adopted)
    );
}

#[test]
fn a_rebuilt_entry_is_not_given_up_without_its_backup() {
    let dir = stored(&FORMAT_1[..1]);
    assert!(matches!(
        take_back(dir.path(), &mut parse(FORMAT_1_AFTER)),
        Err(Irreversible::NoBackup(_))
    ));
}

#[test]
fn a_write_that_never_arrived_is_not_reversed() {
    assert_eq!(take_back(stored(&FORMAT_1).path(), &mut parse(FORMAT_1[1].1)).unwrap(), []);
}

#[test]
fn a_record_of_another_state_is_passed_over_and_a_later_format_is_named() {
    assert!(chain(stored(&FORMAT_1).path(), "another").unwrap().is_empty());
    for (record, cause) in [(r#"{"format_version": 3}"#, "upgrade preapply"), ("{", "damaged")] {
        let error = chain(stored(&[("record.json", record)]).path(), "any").err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn only_the_newest_runs_are_kept_and_an_encrypted_state_has_no_backup() {
    let (dir, state) = (tempfile::tempdir().unwrap(), parse(FORMAT_1_AFTER));
    for _ in 0..RUNS_KEPT + 3 {
        Journal::new(dir.path()).announce(&state, &state, Vec::new(), true).unwrap();
    }
    let runs = Journal::new(dir.path()).runs();
    assert!(runs.iter().map(|(number, _)| *number).eq(4..=RUNS_KEPT as u64 + 3));
    let files: Vec<_> =
        fs::read_dir(&runs[0].1).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert_eq!(files, [RECORD]);
}

#[test]
fn a_first_state_that_was_stored_at_serial_0_is_taken_back() {
    let (dir, empty) = (tempfile::tempdir().unwrap(), State::new("1.3.9"));
    let (mut stored, address) =
        (empty.clone(), "kubernetes_namespace.a".parse::<Address>().unwrap());
    stored.put(&address, "provider.kubernetes", Entry::from_value(&json!({})).unwrap()).unwrap();
    let edits = vec![Edit::Adopted { address: address.clone(), replaced: false }];
    Journal::new(dir.path()).announce(&empty, &stored, edits, false).unwrap();
    assert_eq!(take_back(dir.path(), &mut stored).unwrap(), [address]);
}
