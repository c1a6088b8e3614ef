//! Decides whether a live object may go into state.
//!
//! Adopting means that the apply overwrites the object, and a later destroy deletes it.

use super::{Diagnosis, entry};
use crate::facts::owner::{owner, vital_role};
use crate::facts::tokens::{self, Account, Choice};
use crate::facts::{World, holders, overwrites::overwritten, visibility};
use crate::model::{
    Action, Live, ObjectId, Origin, Plan, Proposal, Provider, Repair, Rule, Step, Unread, listing,
    shell_word,
};
use crate::providers::{AUTOMOUNT, Change, Claim, ResourceType, Role, Verb};

/// The adoption of `live` at the address of `change`, or why not.
pub(crate) fn propose(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
    mut diagnosis: Diagnosis,
) -> Result<Proposal, Unread> {
    if let Some((why, help)) = refusal(world, change, object, live)? {
        return Ok(diagnosis.and(why).blocked(help));
    }
    let cluster = world.cluster(&change.provider)?;
    let mut token = Choice::default();
    if change.resource_type.is_account() {
        let account =
            Account { address: &change.address, provider: &change.provider, id: object, live };
        token = tokens::choose(world, account, "")?;
    }

    let (owner, vital_role) = (owner(live), vital_role(object));
    let entry = entry::adopted(world, cluster, change, object, live, &token.name);
    // Only the provider can read other kinds, so `name_overwrites` adds theirs after a rehearsal.
    let mut overwritten_now = Vec::new();
    if entry.origin == Origin::Mapped {
        let mut update = Step {
            before: entry.attributes.clone(),
            after: change.step.after.clone(),
            ..Step::default()
        };
        update.before[AUTOMOUNT] = live.automount_service_account_token.into();
        overwritten_now = overwritten(change.resource_type, &update);
        // The plan of a create takes no notice of `ignore_changes`.
        overwritten_now.retain(|path| {
            !world.config.ignores(&change.address, &path.splitn(3, '.').collect::<Vec<_>>())
        });
    }
    let removals = visibility::removals(world, cluster, change, live, &token.name);
    let has_provisioner = world.config.has_provisioner(&change.address);
    let notes = [
        owner.as_ref().map(|owner| format!("It is managed by {owner}.")),
        (!removals.is_empty())
            .then(|| format!("The apply would remove its {}.", listing(&removals))),
        overwrites(overwritten_now),
        vital_role.map(Into::into),
        has_provisioner.then(|| "Its provisioners do not run for an adopted object.".into()),
        token.caveat(),
    ];
    for note in notes.into_iter().flatten() {
        diagnosis = diagnosis.and(note);
    }

    let patterns = &world.policy.adopt;
    let consented = if owner.is_some() || vital_role.is_some() {
        patterns.iter().any(|pattern| pattern.names(&change.address))
    } else {
        // Kubernetes recreates a default account, so nothing of it can be lost for good.
        (object.is_default_account() && removals.is_empty())
            || patterns.iter().any(|pattern| pattern.matches(&change.address))
    };
    if !consented {
        let exactly = match (owner, vital_role) {
            (Some(_), _) => " (exactly: no wildcard covers an object with another owner)",
            (None, Some(_)) => " (exactly: no wildcard covers this object)",
            (None, None) => "",
        };
        let help = format!(
            "If Terraform should own it, pass --adopt {}{exactly}. The apply then overwrites it, \
             and a destroy deletes it.",
            shell_word(&change.address)
        );
        return Ok(Proposal { repairs: vec![Repair::Adopt(entry)], ..diagnosis.blocked(help) });
    }

    // An entry made before the token appears would have the apply remove that token.
    let token_is_coming =
        cluster.generates_tokens() && change.resource_type.is_account() && live.secrets.is_empty();
    Ok(if token_is_coming {
        let wait = Repair::AwaitAccount {
            provider: change.provider.clone(),
            account: object.clone(),
            with_token: true,
        };
        diagnosis.repairable("wait for its token and adopt it", "Waited for its token.", vec![wait])
    } else {
        diagnosis.repairable("adopt it", "Adopted it into state.", vec![Repair::Adopt(entry)])
    })
}

/// Adds to an adoption's message which live values the apply would overwrite. `plan` is one in
/// which the provider has read the object.
pub fn name_overwrites(proposal: &mut Proposal, plan: &Plan) {
    let [Repair::Adopt(entry)] = &proposal.repairs[..] else { return };
    let resource_type = ResourceType::parse(entry.address.resource_type());
    let update = plan.step(&entry.address).filter(|step| step.action == Action::Update);
    if let Some((resource_type, update)) = resource_type.zip(update)
        && entry.origin != Origin::Mapped
        && let Some(sentence) = overwrites(overwritten(resource_type, update))
    {
        proposal.finding.message += &format!(" {sentence}");
    }
}

/// Whether the live object that `change` would create is going to be adopted. If not, it is
/// someone else's, and no rule may write to it or into it.
pub(crate) fn is_due(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
) -> Result<bool, Unread> {
    let rule =
        if change.role() == Role::DefaultAccount { Rule::TokenWait } else { Rule::AlreadyExists };
    let diagnosis = world.diagnose(rule, &change.address, None, String::new());
    Ok(world.policy.runs(rule) && !propose(world, change, object, live, diagnosis)?.is_blocked())
}

/// A reason that no consent overrides, and the way out.
fn refusal(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
) -> Result<Option<(String, String)>, Unread> {
    if live.is_terminating() {
        let help = "Run again once it is gone. If it stays, see which finalizer holds it.";
        return Ok(Some(("It is being deleted.".into(), help.into())));
    }
    if let Some(claim) = holders::rival(world, &change.address, &change.provider, object, live)? {
        return Ok(Some(conflict(claim, claim.provider.provider == Provider::Helm)));
    }
    let generated = &live.metadata.generate_name;
    if matches!(change.role(), Role::Account | Role::Namespace) && !generated.is_empty() {
        let why = format!(
            "It was made with generate_name \"{generated}\", so the next plan would replace it."
        );
        return Ok(Some((
            why,
            "Give the resource another name, or delete the object yourself.".into(),
        )));
    }
    Ok(None)
}

/// `is_release` if the claim is on a release that the object is part of.
pub(super) fn conflict(claim: &Claim, is_release: bool) -> (String, String) {
    let holder = &claim.address;
    let one_address = if is_release {
        "One object can have only one owner: take it out of the chart, or give this one another name."
    } else {
        "One object can have only one address: remove one of the blocks, or give it another name."
    };
    match claim.verb {
        Verb::Deletes => (
            format!("{holder} holds it, and the apply would destroy it there."),
            format!(
                "To keep the object, first let go of it with `terraform state rm {}`{}. To have it \
                 made anew, apply that change first, with -target={0}.",
                shell_word(holder),
                if is_release { ", which leaves the whole release installed" } else { "" },
            ),
        ),
        Verb::Creates => (format!("{holder} declares it too."), one_address.into()),
        Verb::Holds | Verb::Patches => (format!("{holder} already holds it."), one_address.into()),
    }
}

fn overwrites(paths: Vec<String>) -> Option<String> {
    (!paths.is_empty()).then(|| format!("The apply would overwrite its {}.", listing(paths)))
}
