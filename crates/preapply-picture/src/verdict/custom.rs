//! The verdict on a custom object, by the CRDs that the same apply brings.

use preapply_core::unstable::{Order, Reply, Step, items, listing, text};
use preapply_core::{Address, ObjectId};
use preapply_crds::unstable::Definition;
use serde_json::Value;

use super::assessment::{Assessment, unchecked};
use super::cause::Cause;
use super::judged::{Doubt, Refusal, Verdict};
use crate::snapshot::{Optional, Unread};
use crate::writes::write::{Source, Validation, Write};

const MUTATORS: &str = "MutatingWebhookConfiguration";

impl<'a> Assessment<'a, '_> {
    /// What replaces the verdict on the server's `reply`, if a coming CRD knows better.
    pub(super) fn by_coming_definition(
        &self,
        reply: &'a Reply,
    ) -> Result<Option<Verdict<'a>>, Unread> {
        let Some(validation) = self.validation(reply) else {
            return Ok(self.as_another_api(reply));
        };
        let (Validation { by, comes_first, .. }, coming) = (validation, &validation.reply);
        let is_unserved = reply.lacks_api();
        let is_invalid = Cause::of(reply) == Ok(Cause::Invalid) && !reply.is_success();
        if coming.is_success() {
            // Any other fault may be one that only the server finds.
            let is_mended = is_invalid
                && reply.causes().next().is_some()
                && reply.causes().all(|(_, why)| {
                    why.starts_with("Required value") || why.starts_with("Unsupported value")
                });
            return Ok(match *comes_first && (is_unserved || is_mended) {
                false => None,
                true if !validation.is_complete => {
                    Some(unchecked("its CRD has a rule that only the server can evaluate"))
                }
                true => Some(self.in_its_home(coming)?),
            });
        } else if !(is_unserved || is_invalid || reply.is_success()) {
            return Ok(None);
        }
        let caveat = |sentence: String| Some(Doubt::Caveat(sentence));
        let doubt = if reply.is_success() && !comes_first {
            caveat(format!("It passes only if it is written before {by} has changed its CRD."))
        } else if !validation.is_certain {
            caveat("The server has yet to confirm that.".into())
        } else if self.may_be_mutated(coming)? {
            caveat("A webhook for its kind may yet fill that in.".into())
        } else if let Some(earlier) = self.opaque_steps().chain(self.hooked_steps()).next() {
            Some(Doubt::Earlier(earlier.clone()))
        } else {
            self.open_doubts().map(Doubt::Values)
        };
        Ok(Some(Verdict::Refused(Refusal {
            cause: Cause::Invalid,
            reply: coming,
            part: None,
            doubt,
        })))
    }

    /// An operator may install CRDs when it starts, so a kind that nobody brings is no finding.
    /// One that comes before this write in another version or group most likely is what was meant.
    pub(super) fn as_another_api(&self, reply: &'a Reply) -> Option<Verdict<'a>> {
        let wanted = reply.missing_kind()?;
        let is_earlier = |it: &&Write<'_>| {
            it.step.address == self.step.address
                || self.world.order(&it.step, self.step) == Order::Before
        };
        let writes = self.earlier_changes.writes;
        let crds = writes.of_kind("CustomResourceDefinition").filter(|it| !it.step.destroys());
        let namesakes = crds.filter(|it| Definition(it.content()).kind() == wanted.kind);
        let (own, foreign): (Vec<_>, Vec<_>) =
            namesakes.partition(|it| Definition(it.content()).group() == wanted.group());
        let apis = |write: &Write<'_>| {
            let definition = Definition(write.content());
            Vec::from_iter(definition.served().map(|it| format!("{}/{it}", definition.group())))
        };
        if own.iter().any(|it| apis(it).contains(&wanted.api_version)) {
            return None;
        }
        // Kinds such as Provider and Gateway are in several groups.
        let is_sole_source = |definer: &&Write<'_>| {
            let mut others = writes.iter().filter(|it| it.step.address != definer.step.address);
            self.opaque_steps().next().is_none()
                && !others.any(|it| may_install_definitions(it) && is_earlier(&it))
        };
        let definer = (own.into_iter().find(is_earlier))
            .or_else(|| foreign.into_iter().filter(is_earlier).find(is_sole_source))?;
        let apis = Some(listing(apis(definer))).filter(|it| !it.is_empty())?;
        let doubt = Some(Doubt::OtherApi { by: definer.step.address.clone(), apis });
        Some(Verdict::Refused(Refusal { cause: Cause::MissingApi, reply, part: None, doubt }))
    }

    /// The earlier steps that may do anything, but for releases, whose objects are listed.
    fn opaque_steps(&self) -> impl Iterator<Item = &'a Address> {
        let (objects, config) = (self.world.objects, self.world.config);
        let is_release = move |block: &Address| objects.instances(block).any(Step::is_release);
        self.world
            .opaque_upstream(&self.step.address)
            .filter(move |it| !is_release(it) || config.has_provisioner(it))
    }

    /// The earlier releases with a hook that runs a pod, which may change a CRD.
    fn hooked_steps(&self) -> impl Iterator<Item = &'a Address> {
        let writes = self.earlier_changes.writes;
        let hooks = writes
            .of_kind("Job")
            .chain(writes.of_kind("Pod"))
            .filter(|it| it.source == Source::Hook);
        let earlier = hooks.filter(|it| self.world.order(&it.step, self.step) == Order::Before);
        earlier.map(|it| &it.step.address)
    }

    fn validation(&self, reply: &Reply) -> Option<&'a Validation> {
        let (writes, Step { object, release, .. }) = (self.earlier_changes.writes, self.step);
        let object = object.as_ref().filter(|_| self.step.is_custom())?;
        // A manifest gives the release's namespace to a kind that may have none.
        let listed = object.in_namespace(release.as_ref().and_then(|it| it.namespace.as_deref()));
        let mut all = writes.to(object).chain(writes.to(&listed));
        let is_answered =
            |it: &&Write<'_>| it.answer.get().is_some_and(|it| std::ptr::eq(*it, reply));
        all.find(is_answered)?.validation.as_ref()
    }

    /// The verdict on a valid object, which still needs its namespace.
    fn in_its_home(&self, coming: &Reply) -> Result<Verdict<'a>, Unread> {
        let Some(name) = &coming.operation.namespace else { return Ok(self.accepted()) };
        let home = ObjectId::namespace(name);
        let is_there = self.earlier_changes.writes.to(&home).any(|it| !it.step.destroys())
            || self.world.live(&self.step.provider, &home).if_allowed()?.flatten().is_some();
        Ok(if is_there { self.accepted() } else { unchecked("its namespace is not there yet") })
    }

    /// Whether a webhook or a policy, live or coming, may change the object before it is validated.
    fn may_be_mutated(&self, coming: &Reply) -> Result<bool, Unread> {
        let (writes, operation) = (self.earlier_changes.writes, &coming.operation);
        let lists = |list: &Value, wanted: &str| {
            items(list).filter_map(text).any(|it| [wanted, "*", "*/*"].contains(&it))
        };
        let matches = |mutator: &Value| {
            let rules = items(&mutator["webhooks"]).flat_map(|it| items(&it["rules"]));
            rules.chain(items(&mutator["spec"]["matchConstraints"]["resourceRules"])).any(|it| {
                lists(&it["apiGroups"], &operation.group)
                    && lists(&it["resources"], &operation.plural)
            })
        };
        let written = writes.of_kind(MUTATORS).chain(writes.of_kind("MutatingAdmissionPolicy"));
        let mut written = written.filter(|it| !it.step.destroys());
        if written.any(|it| it.after.reason().is_some() || matches(it.content())) {
            return Ok(true);
        }
        let live = self.world.listed(&self.step.provider, MUTATORS, None, None).if_allowed()?;
        Ok(live.is_none_or(|all| all.iter().any(matches)))
    }
}

/// Whether it gives an operator the right to create CRDs, or may.
fn may_install_definitions(write: &Write<'_>) -> bool {
    let content = write.content();
    let is_unlisted = write.step.is_release() && write.after.reason().is_some();
    let allows = |rule: &Value, key: &str, wanted: &str| {
        items(&rule[key]).any(|it| it == wanted || it == "*")
    };
    let is_granted = items(&content["rules"]).any(|rule| {
        allows(rule, "verbs", "create") && allows(rule, "resources", "customresourcedefinitions")
    });
    is_unlisted || is_granted || content["roleRef"]["name"] == "cluster-admin"
}
