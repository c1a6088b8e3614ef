//! Every check that runs no test.

mod boundaries;
mod cycles;
mod features;
pub(crate) mod platforms;
mod workflows;

use anyhow::Result;
use preapply_tests::Package;

use crate::docs;
use crate::shell::{self, cargo};

pub(crate) fn run() -> Result<()> {
    shell::run(&mut cargo("fmt --all --check"))?;
    docs::check()?;
    workflows::check()?;
    cycles::check()?;

    // The next two read the dependencies of every platform.
    shell::run(&mut cargo("fetch --locked --quiet"))?;
    boundaries::check()?;
    features::check()?;
    let deny = Package::CARGO_DENY.program()?;
    shell::run(&mut shell::command(deny, "--workspace --frozen check bans sources"))?;

    // All three select the dev-dependencies (through `--examples`), so that features resolve
    // alike and the dependencies are checked once.
    shell::run(&mut cargo("check --workspace --lib --bins --examples --locked"))?;
    shell::run(&mut cargo("clippy --workspace --all-targets --locked -- -D warnings"))?;

    let mut doc = cargo("doc --workspace --lib --examples --no-deps --locked");
    shell::run(doc.env("RUSTDOCFLAGS", "-D warnings"))
}
