//! Lets the real controllers judge the forecast: draws situations, runs `check`, applies, and compares.

mod batch;
mod causes;
mod changes;
mod configuration;
mod draw;
mod judge;
mod outcome;
mod settle;
mod situation;
mod snapshot;
mod tally;
mod typed;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::shell;
use judge::Judgement;
use situation::Situation;
use tally::Tally;

/// So many share one cluster and one apply.
const BATCH: usize = draw::NODE_PORT_SLOTS;
/// A provider asks again after at most 10 s, so a wait that outlasts this on an idle cluster hangs.
const PATIENCE: Duration = Duration::from_secs(12);

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Which situations to draw
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    /// How many
    #[arg(long, value_name = "N", default_value_t = BATCH)]
    count: usize,
    /// Run the situations in this file, one to a line as a disagreement prints them, and draw none
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "count"])]
    input: Option<PathBuf>,
    /// Plant faults that only an apply shows, and judge the causes that `preapply apply` gives
    #[arg(long, conflicts_with = "input")]
    apply: bool,
    /// Judge this `preapply`, such as an installed one, and not the checkout's
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Also print each situation in which the two agree
    #[arg(short, long)]
    verbose: bool,
}

/// The slice that `cargo xtask test` runs.
pub(crate) fn slice() -> Result<()> {
    let (input, binary) = (None, None);
    run(&Arguments { seed: 1, count: 30, input, apply: false, binary, verbose: false })
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let preapply = shell::preapply(arguments.binary.as_deref())?;
    if arguments.apply {
        return causes::run(&preapply, arguments.seed, arguments.count, BATCH, arguments.verbose);
    }
    let situations = match &arguments.input {
        Some(file) => read(file)?,
        None => (0..arguments.count).map(|index| draw::situation(arguments.seed, index)).collect(),
    };
    let mut tally = Tally::default();
    for situations in situations.chunks(BATCH) {
        let situations = Vec::from_iter(situations);
        let first = batch::run(&preapply, &situations, PATIENCE)?;
        let doubted = situations.iter().zip(&first).filter(|(_, it)| it.may_be_a_race());
        let doubted = Vec::from_iter(doubted.map(|(situation, _)| *situation));
        let mut second = match doubted.len() {
            0 => Vec::new().into_iter(),
            _ => batch::run(&preapply, &doubted, 2 * PATIENCE)?.into_iter(),
        };
        for (situation, first) in situations.into_iter().zip(first) {
            let again = first.may_be_a_race().then(|| second.next()).flatten();
            let judgement = first.confirmed_by(again);
            if arguments.verbose || !judgement.agrees() {
                show(situation, &judgement)?;
            }
            tally.add(&judgement);
        }
    }
    println!("{}", tally.table());
    ensure!(tally.is_within_bounds(), "the forecast is outside its bounds");
    Ok(())
}

fn read(file: &Path) -> Result<Vec<Situation>> {
    let text =
        fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let all = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    all.with_context(|| format!("{} does not hold situations", file.display()))
}

fn show(situation: &Situation, judgement: &Judgement) -> Result<()> {
    println!("{}: {}\n{judgement}", situation.namespace, situation.about);
    println!("  For --input:\n{}\n", serde_json::to_string(situation)?);
    Ok(())
}
