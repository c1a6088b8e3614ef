//! The guarantees of docs/safety.md, each against the case that would break it.
