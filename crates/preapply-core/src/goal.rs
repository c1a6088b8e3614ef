//! How far the pods of a workload must get for a wait to end.

/// What a client waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// Nothing: the client says that it waits, and is content with the write.
    Accepted,
    /// The pods exist.
    Created,
    /// All are ready but those that the strategy lets be down, of whichever template.
    MostReady,
    /// As many pods of the new template are ready.
    MostNewReady,
    /// All pods are of the new template, and as many are ready.
    AllNewMostReady,
    /// All are ready or have succeeded, of whichever template.
    AllReady,
    /// All are ready, and of the new template as far as the strategy replaces them.
    RolledOut,
}
