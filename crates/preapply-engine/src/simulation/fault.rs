//! What may strike at a step of a run.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    Fails,
    /// The step has its effect, and the answer is lost.
    FailsAfterwards,
    /// The same, and every later one fails too.
    StaysDown,
    Killed,
    KilledAfterwards,
    /// From here on, someone else holds the state lock.
    Locked,
    /// Someone else's apply adds an entry.
    Raced,
    /// Someone pushes a state with a lower serial, with `-force`.
    Restored,
    /// Another state creates the namespaces that this one is about to.
    Rivalled,
    /// The run dies, and then that happens.
    KilledAndRivalled,
    /// Someone deletes the objects that are about to be adopted, and makes them anew.
    Recreated,
}

impl Fault {
    pub(super) const ALL: [Self; 11] = [
        Self::Fails,
        Self::FailsAfterwards,
        Self::StaysDown,
        Self::Killed,
        Self::KilledAfterwards,
        Self::Locked,
        Self::Raced,
        Self::Restored,
        Self::Rivalled,
        Self::KilledAndRivalled,
        Self::Recreated,
    ];
}
