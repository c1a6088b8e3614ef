//! Asks the person at the terminal.

use std::io::{self, Write};

use preapply_engine::unstable::Proposed;

use crate::{Error, Options, Report};

/// What a finding advises where no repair is about to be made.
const ADVICE: &str = "Run `preapply repair` before the apply to ";

/// The findings and the changes of a plan that is `proposed`, as the report has them.
pub(super) fn findings(options: &Options, is_opentofu: bool, proposed: &Proposed<'_>) -> String {
    let mut report = Report::default();
    (report.findings, report.changes) = (proposed.findings.clone(), proposed.changes.clone());
    for finding in &mut report.findings {
        finding.help = finding.help.replace(ADVICE, "If you approve, this run will ");
    }
    let report = report.for_caller(options.caller(is_opentofu), &options.dir);
    report.render_findings(options.terminal.is_coloured, options.terminal.width)
}

/// Shows `what`, and returns only if the answer to `question` is `yes`.
pub(super) async fn ask(options: &Options, what: &str, question: &str) -> Result<(), Error> {
    let prompt =
        format!("{what}{question}\n  Only 'yes' will be accepted to approve.\n\n  Enter a value: ");
    let exchange = move || {
        io::stderr().write_all(prompt.as_bytes())?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        io::stderr().write_all(b"\n").map(|()| answer)
    };
    let answer = options.interrupt.guard(tokio::task::spawn_blocking(exchange)).await?;
    match answer.map_err(io::Error::other).flatten() {
        Ok(answer) if answer.trim() == "yes" => Ok(()),
        Ok(_) => Err(Error::Input("cancelled, since the answer was not `yes`".into())),
        Err(cause) => Err(Error::cannot("ask for approval".into(), cause)),
    }
}
