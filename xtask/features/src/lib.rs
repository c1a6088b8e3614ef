//! This crate is only its `Cargo.toml`.
