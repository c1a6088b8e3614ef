//! Without a build script, Cargo would ignore the features of procedural macros.

fn main() {}
