//! What is made of the dry run of one address.

use preapply_core::unstable::{Reply, Step, Trial};
use preapply_core::{Address, ObjectId};

use super::cause::Cause;

/// One address that the apply writes, with its dry run and the verdict on that.
#[expect(missing_docs)]
pub struct Judged<'a> {
    pub step: &'a Step,
    pub trial: &'a Trial,
    pub verdict: Verdict<'a>,
}

/// What a dry run says of the apply.
pub enum Verdict<'a> {
    /// The server takes it.
    Passed,
    /// Nothing, for this reason.
    Unchecked(String),
    /// The server, or Helm, turns it down.
    Refused(Refusal<'a>),
    /// The identity may not make the write, or something that goes with it.
    Forbidden(Option<Refusal<'a>>),
}

/// A reply that is no success, and what it means.
pub struct Refusal<'a> {
    /// Its kind.
    pub cause: Cause,
    /// The reply.
    pub reply: &'a Reply,
    /// Which object of a chart it is about, if that can be named.
    pub part: Option<&'a ObjectId>,
    /// Why the apply may yet succeed.
    pub doubt: Option<Doubt>,
}

/// Why a refusal may not hold in the apply.
pub enum Doubt {
    /// This step might lift the refusal, if it comes first.
    Step(Address),
    /// This one might, and does come first.
    Earlier(Address),
    /// An operator may install the missing kind, though the apply brings it only as other APIs.
    OtherApi {
        /// What brings it.
        by: Address,
        /// Such as `example.com/v1`.
        apis: String,
    },
    /// This sentence says why.
    Caveat(String),
    /// These attributes may have values by then.
    Values(String),
    /// The refusal may be about who asks, or about the dry run itself.
    Unfamiliar,
    /// A hook of the chart runs first.
    Hook,
}

impl Judged<'_> {
    /// The object by name, where the plan has one.
    pub fn subject(&self) -> String {
        self.step.object.as_ref().map_or("this object".into(), ToString::to_string)
    }
}
