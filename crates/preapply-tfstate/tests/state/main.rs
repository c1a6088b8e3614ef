//! Tests of the public API, in one binary.

// Tells clippy that the helpers are test code too.
#![cfg(test)]

mod bad_input;
mod edits;
mod encodings;
mod lossless;
mod meaning;
mod renames;
mod samples;
