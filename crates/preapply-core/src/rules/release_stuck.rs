//! `release-stuck`: a release is `pending-*`, and the plan writes to it.

use std::time::Duration;

use super::Logic;
use crate::facts::World;
use crate::model::{Action, History, Optional, Proposal, Provider, Repair, Revision, Rule};
use crate::providers::Holding;
use crate::remedies::Examined;
use crate::remedies::release::diagnose;

pub(super) const LOGIC: Logic = Logic::new(check);

const RISK: &str = "Nothing shows whether its writer still lives, and hooks can outlast the \
                    timeout: make sure that no other run is at work on this release.";

fn check(world: &World<'_>) -> Vec<Examined> {
    // An uninstall takes no notice of a pending revision.
    let is_written = |release: &Holding<'_>| match release.step.action {
        Action::Update | Action::Create => true,
        action => action.creates() && !release.keeps_name(),
    };
    world.holdings(Provider::Helm).filter(is_written).map(|it| examine(world, &it)).collect()
}

fn examine(world: &World<'_>, release: &Holding<'_>) -> Examined {
    Ok(match world.history(release.provider, &release.object).if_allowed()? {
        Some(History::Latest(latest)) if latest.is_pending() => Some(stuck(world, release, latest)),
        Some(History::Latest(_)) if world.has_helm_3() && release.changes_only_status() => {
            Some(only_status(world, release))
        }
        Some(History::Unreadable(record, why)) => {
            let message = format!(
                "{record}, the newest record of {}, cannot be read: {why}. So it is not known \
                 whether the release can be written.",
                release.object
            );
            let help = "See what `helm history` makes of it. If it is damaged, restore it.";
            Some(diagnose(world, Rule::ReleaseStuck, release, message).warning(help))
        }
        Some(History::Latest(_) | History::Absent | History::Elsewhere) | None => None,
    })
}

fn stuck(world: &World<'_>, release: &Holding<'_>, latest: &Revision) -> Proposal {
    let Revision { number, status, age, .. } = latest;
    let message = format!(
        "Revision {number} of {} has been {status} for {}, and Helm starts no other operation \
         until that ends.",
        release.object,
        span(*age),
    );
    let diagnosis = diagnose(world, Rule::ReleaseStuck, release, message);
    let Some(timeout) = release.release_timeout() else {
        return diagnosis.blocked(
            "Let it finish. If its run is dead, give `timeout` a value that the plan knows, and \
             pass --unstick-after.",
        );
    };
    match world.policy.unstick_after.map(|asked| asked.max(timeout)) {
        None => diagnosis.blocked(format!(
            "Let it finish. If its run is dead, pass --unstick-after {} to mark it failed once it \
             is that old. {RISK}",
            span(timeout.max(Duration::from_secs(1))).replace(' ', ""),
        )),
        Some(least) if *age < least => diagnosis.blocked(format!(
            "Run again in {}: it is marked failed only after {}, the longer of --unstick-after and \
             the release's timeout. {RISK}",
            span(least - *age + Duration::from_secs(1)),
            span(least),
        )),
        Some(_) => {
            let repair = Repair::Unstick {
                provider: release.provider.clone(),
                record: latest.record.clone().into(),
            };
            diagnosis.and(RISK).repairable(
                "mark that revision failed",
                format!("Marked revision {number} failed."),
                vec![repair],
            )
        }
    }
}

/// What is left once a revision is marked failed, if the configuration is as it was before.
fn only_status(world: &World<'_>, release: &Holding<'_>) -> Proposal {
    let message = format!(
        "The last operation on {} did not succeed, and the plan changes only its status. Helm \
         provider 3 would upgrade it, and then fail with \"inconsistent result after apply\".",
        release.object
    );
    let diagnosis = diagnose(world, Rule::ReleaseStuck, release, message);
    let mut entries = world.claims.entries(&release.object).iter();
    let stored =
        entries.find(|it| !it.deposed && world.config.destination(&it.address) == *release.address);
    match stored.zip(release.difference(world.config)) {
        Some((stored, fields)) => diagnosis.repairable(
            "make the plan expect a new revision",
            "Made the plan expect a new revision.",
            vec![Repair::Amend { address: stored.address.clone(), fields }],
        ),
        None => diagnosis.warning("Apply twice, or add a comment to its `values`."),
    }
}

fn span(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}
