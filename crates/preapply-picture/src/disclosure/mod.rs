//! What may be shown. Nothing that Terraform's plan hides is, unless it is proven not to depend on
//! a secret. The rules do no I/O, and the engine takes only a [`Decision`] from them, which only
//! [`World::disclose`] makes. So no rule can print what has not passed through here.

mod quotes;
mod reason;
mod redaction;
pub(crate) mod screen;
mod sightings;
pub(crate) mod witness;

use std::collections::BTreeMap;

use preapply_core::unstable::{Coverage, Proposal, SensitiveNames, Step};
use preapply_core::{Address, Change, Finding};

use crate::changes::changes;
use crate::snapshot::{Undecided, gather};
use crate::world::World;
use crate::writes::Writes;
use screen::Screen;

/// What the rules have found, fit to be shown.
#[non_exhaustive]
pub struct Decision {
    /// What is to be reported.
    pub proposals: Vec<Proposal>,
    /// What `--skip RULE=PATTERN` has kept out of those. It is only counted.
    pub skipped: Vec<Finding>,
    /// How much of the plan the server judged.
    pub coverage: Coverage,
    /// What the apply does to each object, deletes first.
    pub changes: Vec<Change>,
    /// The names of objects that were hidden, and that the rest of the run must not print either.
    pub hidden_names: SensitiveNames,
}

impl World<'_> {
    /// Hides what a secret may have shaped, and lists the changes of `writes`.
    pub fn disclose(
        &self,
        proposals: Vec<Proposal>,
        mut coverage: Coverage,
        writes: Option<&Writes<'_>>,
    ) -> Result<Decision, Undecided> {
        let (skipped, mut proposals): (Vec<_>, Vec<_>) = proposals
            .into_iter()
            .partition(|it| self.policy.skips(it.finding.rule, it.finding.address.as_ref()));
        let mut texts = BTreeMap::<Option<&Address>, Vec<&mut String>>::new();
        for Proposal { finding, done, .. } in &mut proposals {
            let own = texts.entry(finding.address.as_ref()).or_default();
            own.extend([&mut finding.message, &mut finding.help, done]);
            // The name of a resource's own object is the plan's to hide, and repairs need it.
            let step = finding.address.as_ref().and_then(|it| self.objects.step(it));
            let part = finding.object.as_mut().filter(|_| step.is_some_and(Step::is_release));
            own.extend(
                part.into_iter().flat_map(|it| it.namespace.iter_mut().chain([&mut it.name])),
            );
        }
        for write in &mut coverage.unchecked {
            texts.entry(Some(&write.address)).or_default().push(&mut write.reason);
        }

        let joined =
            |texts: &[&mut String]| Vec::from_iter(texts.iter().map(|it| &***it)).join("\n");
        let all: String = texts.values().map(|own| joined(own) + "\n").collect();
        // A finding has words of its own address's objects, and names of any release's.
        let steps = self.objects.planned().filter(|step| {
            !all.is_empty() && (step.is_release() || texts.contains_key(&Some(&step.address)))
        });
        let screens = gather(steps.map(|step| {
            let own = texts.get(&Some(&step.address)).map(|it| joined(it)).unwrap_or_default();
            let is_shown = |text: &str, is_name| if is_name { &all } else { &own }.contains(text);
            Ok((&step.address, Screen::new(self, step, &is_shown)?))
        }))?;
        let hidden_names = screens.iter().flat_map(|(_, screen)| screen.names()).collect();
        for (address, screen) in &screens {
            for text in texts.get_mut(&Some(*address)).into_iter().flatten() {
                **text = screen.hide_around(text, &address.to_string());
            }
        }
        let changes = writes.map(|writes| changes(self, writes)).transpose()?.unwrap_or_default();

        let mut decision = Decision {
            proposals,
            skipped: skipped.into_iter().map(|it| it.finding).collect(),
            coverage,
            changes,
            hidden_names,
        };
        let Decision { proposals, coverage, hidden_names: names, .. } = &mut decision;
        for proposal in proposals {
            names.hide_in(&mut proposal.finding);
            proposal.done = names.hide(&proposal.done);
        }
        coverage.unchecked.iter_mut().for_each(|it| it.reason = names.hide(&it.reason));
        Ok(decision)
    }
}
