//! `release-stuck`: a release is pending or uninstalled, and the plan writes to it.

use std::time::Duration;

use preapply_core::unstable::{ClusterWrite, Proposal, Repair, StateEdit, Step};
use preapply_core::{ObjectId, Rule};
use preapply_helm::unstable::{History, Revision};
use preapply_picture::unstable::{Optional, World, options};
use preapply_providers::unstable::helm::{HELM, changes_only_status, meaningless_edit};

use super::Logic;
use crate::remedies::release::uninstall_command;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic::new(check);

const RISK: &str = "Nothing shows whether its writer still lives, and hooks can outlast the \
                    timeout: make sure that no other run is at work on this release.";

fn check(world: &World<'_>) -> Vec<Examined> {
    // An uninstall takes no notice of a pending revision.
    let written = world.written_releases().filter(|step| !step.keeps_name());
    written.filter_map(|step| Some(examine(world, step, step.object.as_ref()?))).collect()
}

fn examine(world: &World<'_>, step: &Step, release: &ObjectId) -> Examined {
    Ok(match world.history(&step.provider, release).if_allowed()? {
        Some(History::Latest(latest)) if latest.is_pending() => {
            Some(stuck(world, step, release, latest))
        }
        Some(History::Latest(latest)) if latest.is_uninstalled() && !step.creates() => {
            Some(uninstalled(world, step, release, latest))
        }
        Some(History::Latest(_))
            if step.provider.name == HELM
                && !world.context(step).is_below(3, 0)
                && changes_only_status(step) =>
        {
            Some(only_status(world, step, release))
        }
        Some(History::Unreadable(record, why)) => {
            let message = format!(
                "{record}, the newest record of {}, cannot be read: {why}. So it is not known \
                 whether the release can be written.",
                release
            );
            let help = "See what `helm history` makes of it. If it is damaged, restore it.";
            Some(world.diagnose_step(Rule::ReleaseStuck, step, message).warning(help))
        }
        Some(History::Latest(_) | History::Absent | History::Elsewhere) | None => None,
    })
}

fn stuck(world: &World<'_>, step: &Step, release: &ObjectId, latest: &Revision) -> Proposal {
    let Revision { number, status, age, .. } = latest;
    let message = format!(
        "Revision {number} of {} has been {status} for {}, and Helm starts no other operation \
         until that ends.",
        release,
        span(*age),
    );
    let diagnosis = world.diagnose_step(Rule::ReleaseStuck, step, message);
    let Some(timeout) = options(step).timeout else {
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
            let repair = Repair::Cluster(
                step.provider.clone(),
                ClusterWrite::Unstick { record: latest.record.clone().into() },
            );
            diagnosis.and(RISK).repairable(
                "mark that revision failed",
                format!("Marked revision {number} failed."),
                vec![repair],
            )
        }
    }
}

/// Helm upgrades only from a revision that is deployed, failed or superseded.
fn uninstalled(world: &World<'_>, step: &Step, release: &ObjectId, latest: &Revision) -> Proposal {
    let message = format!(
        "Revision {} of {release} is {}, so the upgrade would fail with \"has no deployed releases\".",
        latest.number, latest.status,
    );
    let help = format!(
        "Run `{}`, which removes what is left of it. The apply then installs it anew.",
        uninstall_command(release)
    );
    world.diagnose_step(Rule::ReleaseStuck, step, message).blocked(help)
}

/// What is left once a revision is marked failed, if the configuration is as it was before.
fn only_status(world: &World<'_>, step: &Step, release: &ObjectId) -> Proposal {
    let message = format!(
        "The last operation on {} did not succeed, and the plan changes only its status. Helm \
         provider 3 would upgrade it, and then fail with \"inconsistent result after apply\".",
        release
    );
    let diagnosis = world.diagnose_step(Rule::ReleaseStuck, step, message);
    match step.entry.as_ref().zip(meaningless_edit(step, world.config)) {
        Some((stored, fields)) => diagnosis.repairable(
            "make the plan expect a new revision",
            "Made the plan expect a new revision.",
            [StateEdit::Amend { address: stored.address.clone(), fields }],
        ),
        None => diagnosis.warning("Apply twice, or add a comment to its `values`."),
    }
}

fn span(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}
