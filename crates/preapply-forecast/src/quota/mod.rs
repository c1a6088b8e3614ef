//! What objects count for in a ResourceQuota, and whether an apply fits into one.

pub(crate) mod budget;
pub(crate) mod usage;
