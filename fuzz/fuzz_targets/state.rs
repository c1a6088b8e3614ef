//! A state that parses is written, edited and renamed into states that parse and lose no entry.

#![no_main]

use preapply_tfstate::{Address, State};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(state) = State::parse(bytes.into()) else { return };
    let saved = reread(&state);
    assert_eq!(entries(&saved), entries(&state));
    assert_eq!(saved.to_bytes(), state.to_bytes());

    let Some(target) = state.instances().find(|instance| instance.deposed.is_none()) else {
        return;
    };
    let (mut edited, mut entry) = (state.clone(), target.entry.clone());
    if entry.set(&["attributes", "id"], Some(&json!("new"))).is_ok() {
        edited.put(&target.address, target.provider, entry).expect("the entry came from here");
        let edited = reread(&edited);
        let entry = edited.get(&target.address).expect("the entry is still there").entry;
        assert_eq!(entry.get(&["attributes", "id"]), Some(json!("new")));
        let others = |state| {
            let mut entries = entries(state);
            entries
                .retain(|(address, deposed, ..)| *address != target.address || deposed.is_some());
            entries
        };
        assert_eq!(others(&edited), others(&state));
    }

    let (mut renamed, to) = (state.clone(), "module.m.t.n[0]".parse::<Address>().expect("valid"));
    match renamed.rename(&[(target.address, to.clone())]) {
        Ok(()) => {
            let renamed = reread(&renamed);
            assert!(renamed.get(&to).is_some());
            assert_eq!(renamed.instances().count(), state.instances().count());
        }
        Err(_) => assert_eq!(renamed.to_bytes(), state.to_bytes()),
    }
});

fn reread(state: &State) -> State {
    State::parse(state.to_bytes()).expect("what is written can be read")
}

fn entries(state: &State) -> Vec<(Address, Option<&str>, &str, &str)> {
    let instances = state.instances();
    instances.map(|one| (one.address, one.deposed, one.provider, one.entry.as_json())).collect()
}
