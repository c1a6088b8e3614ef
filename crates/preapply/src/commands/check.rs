use super::conclude;
use super::import_blocks::ImportBlocks;
use crate::engine::Session;
use crate::error::Stop;
use crate::{Error, Options, Report};

/// Reports what [`repair`](crate::repair) would do. It writes to neither the state nor the
/// cluster, and takes no lock.
pub async fn check(options: &Options) -> Result<Report, Error> {
    if options.out.is_some() {
        return Err(Error::Input(
            "--out is for repair: a plan from before the repair would not apply".into(),
        ));
    }
    conclude(options, survey(options).await)
}

async fn survey(options: &Options) -> Result<Report, Stop> {
    let mut session = Session::open(options, None).await?;
    let blocks = options
        .import_blocks
        .as_ref()
        .map(|file| ImportBlocks::open(file, &session.terraform))
        .transpose()?;
    let view = session.observe().await?;
    let survey = session.survey(&view).await?;

    let note = blocks
        .map(|blocks| blocks.write(&survey.proposals, &session.configuration.config))
        .transpose()?;
    let mut report = Report::new(survey.findings());
    report.notes.extend(note);
    report.has_changes =
        view.planned.plan.failure.is_none().then_some(view.planned.plan.has_changes);
    Ok(report)
}
