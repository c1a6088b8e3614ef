//! Whether the plan of a first stage may be applied.

use preapply_core::unstable::{Action, Config, Plan, Policy, listing};

use crate::approved::{self, Approval};

/// What speaks against applying `stage`, which is part of `whole`, and the way out.
pub fn judge_stage(
    stage: &Plan,
    whole: &Plan,
    approved: Option<&Approval>,
    config: &Config,
    policy: &Policy,
) -> Option<(String, &'static str)> {
    let changes = || {
        stage.changes().filter(|(it, change)| {
            !it.is_data() && (change.action != Action::Nothing || change.importing)
        })
    };
    let harm = changes().filter_map(|(address, change)| match change.action {
        Action::Delete => Some(format!("destroy {address}")),
        Action::Replace { .. } => Some(format!("replace {address}")),
        Action::Forget => Some(format!("forget {address}")),
        Action::Nothing | Action::Read | Action::Create | Action::Update => None,
    });
    let deposed =
        stage.deposed.iter().map(|(address, _)| format!("destroy a deposed object of {address}"));
    let harm: Vec<String> = harm.chain(deposed).collect();
    let outside = changes().find(|(address, _)| whole.is_targeted && !whole.has(address));
    let excess =
        approved.and_then(|approved| approved::excess(approved, stage, config, policy).pop());

    if !harm.is_empty() {
        Some((
            format!("The first stage would {}, which --apply-first never does.", listing(harm)),
            "If that is meant, apply it yourself with -target, and run again.",
        ))
    } else if let Some((address, _)) = outside {
        Some((
            format!("The first stage would change {address}, which your own targeting leaves out."),
            "Add it to the targets after `--`, and run again.",
        ))
    } else if let Some(excess) = excess {
        let at = excess.address.map(|address| format!(" at {address}")).unwrap_or_default();
        Some((
            format!("The first stage goes beyond the approved plan{at}. {}", excess.message),
            "Plan again, and have the new plan approved.",
        ))
    } else if stage.failure.is_none() && changes().next().is_none() {
        Some((
            "But the first stage has nothing left to apply.".into(),
            "See why it has not brought what the rest needs, and run again.",
        ))
    } else {
        None
    }
}
