//! `state-changed`: taking a repair back would leave two entries that hold one object. The engine
//! reports the rule's other causes, which are about the run itself.

use preapply_core::unstable::Step;
use preapply_core::{Address, Rule};
use preapply_picture::unstable::World;

use crate::remedies::{Diagnose, Examined};

/// `world` is that of the state with the entry at `restored` back in it.
pub(super) fn second_holder(world: &World<'_>, restored: &Address) -> Examined {
    let Some(entry) = world.state.get(restored) else { return Ok(None) };
    let Some(object) = &entry.object else { return Ok(None) };
    let custody = world.custody(&entry.provider, object)?;
    let is_other = |step: &&Step| step.entry.as_ref().is_some_and(|it| it.address != *restored);
    let releases =
        world.expand(world.objects.releases().filter(is_other).filter(|_| !object.is_release()))?;
    let why = match (custody.possible().find(is_other), releases.iter().find(|it| !it.is_known())) {
        (Some(other), _) => format!("{} holds it now", other.address),
        (None, Some(unread)) => format!(
            "the records of {} cannot be read, and it may hold it now",
            unread.release.address
        ),
        (None, None) => return Ok(None),
    };
    let message = format!(
        "Taking the repair back would restore this entry of {object}, but {why}. An apply that \
         destroyed either would delete it."
    );
    let help = "Leave the repair as it is. To give the object back to this address, take it from \
                the other first, and then pass --adopt.";
    Ok(Some(world.diagnose(Rule::StateChanged, restored, Some(object), message).blocked(help)))
}
