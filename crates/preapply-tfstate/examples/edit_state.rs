//! Moves one entry of a state file, and prints the result for `terraform state push -`.
//!
//! Usage: `edit_state FILE FROM TO`

use std::{env, error::Error, fs, io};

use preapply_tfstate::State;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = env::args().skip(1).collect();
    let [file, from, to] = args.as_slice() else {
        return Err("usage: edit_state FILE FROM TO".into());
    };
    let mut state = State::parse(fs::read(file)?)?;
    state.rename(&[(from.parse()?, to.parse()?)])?;
    state.advance_serial()?;
    Ok(state.write(io::BufWriter::new(io::stdout()))?)
}
