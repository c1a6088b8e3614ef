//! Checks a root module, repairs it if need be, and prints the typed findings.
//!
//!     cargo run --example check_and_repair -- DIR

use preapply::{Options, Outcome};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut options = Options::default();
    options.dir = std::env::args_os().nth(1).ok_or("usage: check_and_repair DIR")?.into();

    let mut report = preapply::check(&options).await?;
    if report.outcome() == Outcome::Repairable {
        report = preapply::repair(&options).await?;
    }
    for finding in &report.findings {
        let address = finding.address.as_ref().map(ToString::to_string).unwrap_or_default();
        println!("{} {} {address}", finding.status, finding.rule);
    }
    Ok(())
}
