//! Observe, decide, repair, verify.
//!
//! A [`Session`] observes the state and a plan of it, and surveys them: it runs the rules, drafts
//! their edits and rehearses the draft until nothing more turns up. That is all of `check`. A
//! [`Repairer`] then carries the survey out, and starts over until a survey finds no work.

mod ahead;
mod clusters;
mod connect;
mod draft;
pub(crate) mod errored;
mod pending_moves;
mod perform;
mod repairer;
mod session;
mod store;
mod survey;
mod verify;

pub(crate) use clusters::Clusters;
pub(crate) use connect::{Contexts, Source};
pub(crate) use draft::Draft;
pub(crate) use perform::not_ready;
pub(crate) use repairer::Repairer;
pub(crate) use session::{Session, View, open_terraform};
pub(crate) use store::{Store, is_kubernetes, summarize};

/// Each round makes more names known. No real configuration nests them this deep.
const MAX_ROUNDS: usize = 12;

fn unsettled() -> crate::Error {
    crate::Error::State(format!(
        "there is still something to repair after {MAX_ROUNDS} rounds; something else may be \
         changing the same objects. `preapply check` shows what is left"
    ))
}
