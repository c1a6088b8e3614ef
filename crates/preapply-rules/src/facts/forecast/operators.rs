//! The custom objects that stay, while the workload that looks after them goes.
//!
//! Kubernetes does not record which workload that is. It is taken to be the one whose account may
//! write their status, the one that came with their CRD, or the one that has set their finalizer.

use std::collections::BTreeSet;

use preapply_core::ObjectId;
use preapply_core::unstable::{Scope, Step, Verb, is_built_in, text};
use preapply_forecast::unstable::{Workload, account_of, containers, reconciled_kinds, role_for};
use preapply_picture::unstable::{Unread, Write, all_at_once};
use serde_json::Value;

use crate::facts::forecast::finalizers::foreign_finalizers;
use crate::facts::forecast::intended::Forecast;
use crate::facts::forecast::rollouts::runs_pods;

/// A kind by its plural and its group, and the one namespace in which it is looked after, if any.
type Charge = (String, String, Option<String>);

impl Forecast<'_> {
    /// The custom objects that nothing looks after once `step` has deleted `operator`.
    pub(crate) fn orphans(
        &self,
        step: &Step,
        operator: &ObjectId,
    ) -> Result<BTreeSet<ObjectId>, Unread> {
        let live = self.world.whole(&step.provider, operator)?;
        let Some(workload) = Workload::read(live).filter(|it| it.replicas() != Some(0)) else {
            return Ok(BTreeSet::new());
        };
        // A workload that comes may be the same operator under another name.
        let is_successor = |it: &Write<'_>| match Workload::read(it.content()) {
            _ if it.step.destroys() => false,
            Some(other) => it.step.creates() && !programs(&other).is_disjoint(&programs(&workload)),
            None => it.after.reason().is_some() && (it.step.is_release() || runs_pods(&it.step)),
        };
        if self.verdicts.writes.iter().any(is_successor) {
            return Ok(BTreeSet::new());
        }
        let (mut charges, roles) = self.by_roles(step, operator, account_of(&workload.template))?;
        charges.extend(self.by_release(step)?);
        let each = charges.iter().map(|it| self.staying_objects(step, it, &roles));
        let mut all = BTreeSet::from_iter(all_at_once(each)?.into_iter().flatten());
        all.extend(self.by_finalizers(step, live)?);
        Ok(all)
    }

    /// The kinds whose status `account` may write, and the names of the roles that let it.
    fn by_roles(
        &self,
        step: &Step,
        operator: &ObjectId,
        account: Option<&str>,
    ) -> Result<(BTreeSet<Charge>, BTreeSet<String>), Unread> {
        let (world, mut found) = (&self.world, <(BTreeSet<_>, BTreeSet<_>)>::default());
        let (Some(account), Some(home)) = (account, operator.namespace.as_deref()) else {
            return Ok(found);
        };
        let bindings = [("ClusterRoleBinding", None), ("RoleBinding", Some(home))]
            .map(|(kind, namespace)| world.listed(&step.provider, kind, namespace, None));
        let bound = all_at_once(bindings)?.into_iter().flatten().filter_map(|binding| {
            Some((role_for(binding, home, account)?, text(&binding["metadata"]["namespace"])))
        });
        let each =
            bound.map(|(role, within)| Ok((world.whole(&step.provider, &role)?, role, within)));
        for (content, role, within) in all_at_once(each)? {
            let kinds = reconciled_kinds(content).into_iter();
            found.0.extend(kinds.map(|(plural, group)| (plural, group, within.map(Into::into))));
            found.1.insert(role.name);
        }
        Ok(found)
    }

    /// The kinds that the release of `step` has brought, if all of it goes.
    fn by_release(&self, step: &Step) -> Result<Vec<Charge>, Unread> {
        let Some(release) = step.release.as_ref().filter(|_| step.change.action.destroys()) else {
            return Ok(Vec::new());
        };
        let latest = self.world.latest(&Step { object: Some(release.clone()), ..step.clone() })?;
        let rendering = latest.and_then(|it| it.rendering()).unwrap_or_default();
        let all = rendering.objects.values().chain(&rendering.definitions);
        let definitions = all.filter(|it| it["kind"] == "CustomResourceDefinition");
        let names = definitions.filter_map(|it| text(&it["metadata"]["name"])?.split_once('.'));
        Ok(names.map(|(plural, group)| (plural.into(), group.into(), None)).collect())
    }

    /// The custom objects that the configuration keeps, and whose finalizer `operator` has set.
    fn by_finalizers(&self, step: &Step, operator: &Value) -> Result<Vec<ObjectId>, Unread> {
        let kept =
            self.world.objects.planned().filter(|it| {
                matches!(it.verb, Verb::Holds | Verb::Updates) && it.is_custom_object()
            });
        let each = kept.filter_map(|it| Some((it, it.object.as_ref()?))).map(|(other, object)| {
            if !self.share_cluster(step, other)? {
                return Ok(None);
            }
            let Some(live) = self.world.live(&step.provider, object)? else { return Ok(None) };
            let is_its = foreign_finalizers(live).next().is_some()
                && self.finalizer_of((operator, step), object, live)?.is_some();
            Ok(is_its.then(|| object.clone()))
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    /// The objects of one kind that stay, unless a role beside `own_roles` tells of a second operator.
    fn staying_objects(
        &self,
        step: &Step,
        (plural, group, within): &Charge,
        own_roles: &BTreeSet<String>,
    ) -> Result<Vec<ObjectId>, Unread> {
        let (world, provider) = (&self.world, &step.provider);
        let name = format!("{plural}.{group}");
        let definition =
            ObjectId::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, &name);
        if is_built_in(&format!("{group}/v1")) || self.remover(step, &definition)?.is_some() {
            return Ok(Vec::new());
        }
        let Some(kind) = world.served(provider, group)?.iter().find(|it| it.plural == *plural)
        else {
            return Ok(Vec::new());
        };
        let within = within.clone().filter(|_| kind.is_namespaced);
        let live = world.inventory(provider, Scope::Kind(kind.clone(), within))?.objects.iter();
        let live =
            live.filter(|(_, it)| !it.is_terminating() && it.metadata.owner_references.is_empty());
        let each = live.map(|(it, _)| Ok(self.remover(step, it)?.is_none().then(|| it.clone())));
        let staying = Vec::from_iter(all_at_once(each)?.into_iter().flatten());
        if staying.is_empty() {
            return Ok(staying);
        }
        for role in world.listed(provider, "ClusterRole", None, None)? {
            let name = text(&role["metadata"]["name"]).unwrap_or_default();
            let id = ObjectId::new("rbac.authorization.k8s.io/v1", "ClusterRole", None, name);
            if reconciled_kinds(role).contains(&(plural.clone(), group.clone()))
                && !own_roles.contains(name)
                && self.remover(step, &id)?.is_none()
            {
                return Ok(Vec::new());
            }
        }
        Ok(staying)
    }
}

/// The images of `workload`, without their registries and tags.
fn programs(workload: &Workload) -> BTreeSet<&str> {
    let images = containers(&workload.template).filter_map(|it| it.image.as_deref());
    images.filter_map(|it| it.rsplit('/').next()?.split([':', '@']).next()).collect()
}
