//! `check --plan`: a plan that the pipeline has made itself.

use std::path::Path;

use preapply_core::unstable::{Policy, listing, shell_word};
use preapply_core::{Finding, Rule, Status};
use preapply_engine::unstable::{Error, Ledger, Observation, Stop, Terraform};
use preapply_judge::unstable::excess;
use preapply_terraform::unstable::Difference;

use super::file::Saved;
use crate::system::{Connections, RootModule};

/// The plan in the file `name`, as if this run had made it. Any later plan gets its arguments.
/// It comes with what must be said of the file.
pub(crate) async fn observe_given(
    name: &Path,
    policy: &Policy,
    module: &mut RootModule,
    ledger: &mut Ledger,
) -> Result<(Observation, Vec<Finding>), Stop> {
    let saved = Saved::open("--plan", name, module).await?;
    module.binary.repeat(&saved.basis, &saved.approval.plan, &module.configuration())?;
    let differences = module.binary.destination_differences(&saved.basis).await?;
    let elsewhere = differences.iter().find_map(|difference| match difference {
        Difference::Workspace { then, now } => Some(format!(
            "is for workspace {then}, and this run is in {now}; set TF_WORKSPACE={}",
            shell_word(then)
        )),
        Difference::Backend(names) => Some(format!(
            "is for a backend that differs in {}; run where it was made",
            listing(names)
        )),
        Difference::Providers(_) => {
            Some("was made with other provider versions; plan again".into())
        }
        _ => None,
    });
    if let Some(why) = elsewhere {
        return Err(Error::Input(format!("--plan {}: that plan {why}", name.display())).into());
    }

    let state = module.pull().await?;
    if !differences.is_empty() || !(saved.is_current(&state) || saved.basis.is_encrypted()) {
        ledger.end_with(&saved.approval.plan);
        let message = "The saved plan is stale: the state has changed since it was made, so Terraform would refuse to apply it.";
        return Err(Stop::blocked(Rule::PlanChanged, message, "Plan again."));
    }
    let files = module.binary.edited_since(&saved.basis).unwrap_or_default();
    let edited = (!files.is_empty() && policy.runs(Rule::PlanChanged)).then(|| {
        let message = format!(
            "{} changed after the plan was made. The plan is judged, but its order and its \
             provider blocks are read from today's files.",
            listing(files)
        );
        let help = "Check out the commit that was planned, or plan again.";
        let mut finding = Finding::new(Rule::PlanChanged, Status::Warning, message, help);
        ledger.deny(policy, &mut finding);
        finding
    });
    let seen = saved.observation(module, state)?;
    // A plan goes beyond itself only by what it does not hold.
    let mut findings = excess(&saved.approval, &seen.plan, &seen.config, policy);
    findings.iter_mut().for_each(|finding| finding.help = "Plan again.".into());
    findings.extend(edited);
    Ok((seen, findings))
}

/// A finding if the plan in the file `name`, which is `seen`, holds a token that has lapsed.
pub(crate) async fn lapsed_token(
    name: &Path,
    policy: &Policy,
    clusters: &Connections<'_>,
    seen: &Observation,
) -> Result<Option<Finding>, Stop> {
    let source =
        if policy.runs(Rule::PlanChanged) { clusters.lapsed_token(seen).await? } else { None };
    Ok(source.map(|source| {
        let message = format!(
            "The saved plan holds the token that {source} gave when it was made. The cluster no \
             longer accepts that, so the apply would fail."
        );
        let help = format!(
            "Have a new plan of the same changes take its place:\npreapply repair --expect {0} --out {0}",
            shell_word(name.display())
        );
        let mut finding = Finding::new(Rule::PlanChanged, Status::Repairable, message, help);
        finding.location = seen.config.resource(&source).and_then(|it| it.location.clone());
        finding.address = Some(source);
        finding
    }))
}
