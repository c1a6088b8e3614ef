//! `errored-state`: an apply could not save its state, so the backend's is out of date.

use std::{fs, io};

use preapply_core::Rule;
use preapply_engine::unstable::Stop;
use preapply_terraform::unstable::Terraform;
use preapply_tfstate::State;
use serde::Deserialize;

use crate::Error;

const FILE: &str = "errored.tfstate";

/// An encrypted state shows these too.
#[derive(Deserialize)]
struct Header {
    serial: u64,
    #[serde(default)]
    lineage: String,
}

/// A push would raise the serial, and the file could then no longer be pushed.
pub(super) fn check(terraform: &Terraform, state: &State) -> Result<(), Stop> {
    let path = terraform.dir.join(FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes.map_err(Error::io("read", &path))?,
    };
    let Some(why) = is_newer(bytes, state) else { return Ok(()) };
    let engine = terraform.engine.command();
    Err(Stop::blocked(
        Rule::ErroredState,
        format!("An apply could not save its state and left it in {FILE}, which {why}."),
        format!(
            "Look it over, then run `{engine} state push {FILE}`. If it is obsolete, delete it."
        ),
    ))
}

fn is_newer(bytes: Vec<u8>, state: &State) -> Option<String> {
    let header = serde_json::from_slice::<Header>(&bytes).ok();
    let errored = State::parse(bytes).ok();
    let header = header.or_else(|| {
        errored
            .as_ref()
            .map(|errored| Header { serial: errored.serial(), lineage: errored.lineage().into() })
    });
    let Some(Header { serial, lineage }) = header else { return Some("cannot be read".into()) };

    if lineage != state.lineage() && !lineage.is_empty() {
        // It is another workspace's, unless this one has never been saved.
        return state.instances().next().is_none().then(|| "is all there is".into());
    }
    let is_newer = serial > state.serial()
        || (serial == state.serial()
            && errored.is_none_or(|errored| !errored.has_same_content(state)));
    is_newer
        .then(|| format!("is newer than the state (serial {serial} against {})", state.serial()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn saved(lineage: &str, serial: u64, id: &str) -> Vec<u8> {
        let resource = json!({"mode": "managed", "type": "a", "name": "b", "instances": [{"attributes": {"id": id}}]});
        json!({"version": 4, "lineage": lineage, "serial": serial, "resources": [resource]})
            .to_string()
            .into()
    }

    #[test]
    fn only_work_that_the_state_lacks_counts() {
        let state = State::parse(saved("ours", 5, "x")).unwrap();
        let blocks = |bytes| is_newer(bytes, &state).is_some();
        assert!(
            blocks(saved("ours", 6, "x")) && blocks(saved("ours", 5, "y")) && blocks(b"{".into())
        );
        assert!(
            !blocks(saved("ours", 4, "y"))
                && !blocks(saved("ours", 5, "x"))
                && !blocks(saved("theirs", 9, "y"))
        );
        assert!(blocks(
            json!({"lineage": "ours", "serial": 6, "encrypted_data": ""}).to_string().into()
        ));
        assert!(is_newer(saved("first", 1, "x"), &State::new("1.5.7")).is_some());
    }
}
