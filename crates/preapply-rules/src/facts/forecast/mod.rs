//! The cluster as the apply will leave it. A dry run judges one write against the cluster as it is
//! now; the files here judge the writes together, and follow them to their pods.

pub(crate) mod admission;
pub(crate) mod dependents;
pub(crate) mod finalizers;
pub(crate) mod intended;
pub(crate) mod needs;
pub(crate) mod nodes;
pub(crate) mod operators;
pub(crate) mod quotas;
pub(crate) mod rollouts;
pub(crate) mod setbacks;
pub(crate) mod storage;
pub(crate) mod stuck;
