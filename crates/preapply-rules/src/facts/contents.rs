//! The questions about whole objects and charts. A rule can do without any of the answers.

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Denied, FieldPath, ProviderRef, Rendering, Selection, Step, Trial, text,
};
use preapply_helm::unstable::ChartFiles;
use preapply_workloads::unstable::{pod_selector, selector_text};
use serde_json::Value;

use super::World;
use crate::snapshot::{Query, StandIn, Unread, Variant};

impl<'a> World<'a> {
    /// All of the live `object`: `None` if it may not be read, and null if it is absent.
    pub(crate) fn live_content(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Option<&'a Value>, Unread> {
        let known = match self.snapshot.get(provider) {
            Some(Err(_)) => return Ok(None),
            Some(Ok(cluster)) => cluster.contents.get(object),
            None => None,
        };
        let known = known.ok_or_else(|| {
            Unread::Pending(provider.clone(), vec![Query::Content(object.clone())])
        })?;
        Ok(known.as_ref().ok().map(|it| it.as_ref().unwrap_or(&Value::Null)))
    }

    /// The same for a rule that cannot tell without it.
    pub(crate) fn whole(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<&'a Value, Unread> {
        self.live_content(provider, object)?
            .ok_or_else(|| Unread::Denied(Denied(format!("a live {} cannot be read", object.kind))))
    }

    /// The objects of a built-in `kind`, in one namespace or in all, whose labels meet `selector`.
    pub(crate) fn listed(
        &self,
        provider: &ProviderRef,
        kind: &'static str,
        namespace: Option<&str>,
        selector: Option<&Value>,
    ) -> Result<&'a [Value], Unread> {
        let selection = Selection {
            kind,
            namespace: namespace.map(Into::into),
            labels: selector.map(selector_text),
        };
        let cluster = self
            .snapshot
            .get(provider)
            .map(Result::as_ref)
            .transpose()
            .map_err(|_| Unread::Unknown)?;
        match cluster.and_then(|it| it.selections.get(&selection)) {
            Some(answer) => answer.as_deref().map_err(|denied| Unread::Denied(denied.clone())),
            None => Err(Unread::Pending(provider.clone(), vec![Query::Selection(selection)])),
        }
    }

    /// The pods of a live workload.
    pub(crate) fn pods_of(
        &self,
        provider: &ProviderRef,
        workload: &Value,
    ) -> Result<&'a [Value], Unread> {
        let Some(selector) = pod_selector(workload) else { return Ok(&[]) };
        self.listed(provider, "Pod", text(&workload["metadata"]["namespace"]), Some(&selector))
    }

    /// What the server says to a dry run of `pod`.
    pub(crate) fn pod_trial(
        &self,
        provider: &ProviderRef,
        namespace: &str,
        pod: &Value,
    ) -> Result<&'a Trial, Unread> {
        let stand_in = StandIn { namespace: namespace.into(), json: pod.to_string() };
        let known = self.cluster(provider)?.pods.get(&stand_in);
        known.ok_or_else(|| Unread::Pending(provider.clone(), vec![Query::Pod(stand_in)]))
    }

    /// What the chart renders for `part`, if its dry run has been made.
    pub(crate) fn rendered(&self, part: &Step) -> Option<&'a Value> {
        self.trials
            .get(&part.address)?
            .chart
            .as_ref()?
            .rendering
            .as_ref()?
            .objects
            .get(part.object.as_ref()?)
    }

    /// One more rendering of the chart of `release`. Each costs a run of Helm.
    pub(crate) fn rendering(
        &self,
        release: &Step,
        variant: Variant,
    ) -> Result<Option<&'a Rendering>, Unread> {
        let key = (release.address.clone(), variant);
        match self.cluster(&release.provider)?.renderings.get(&key) {
            Some(rendering) => Ok(rendering.as_ref()),
            None => {
                Err(Unread::Pending(release.provider.clone(), vec![Query::Rendering(key.0, key.1)]))
            }
        }
    }

    /// The fields of `tried` that differ at each rendering, such as generated passwords.
    pub(crate) fn generated_fields(
        &self,
        release: &Step,
        tried: &Rendering,
    ) -> Result<Vec<(ObjectId, FieldPath)>, Unread> {
        Ok(self
            .rendering(release, Variant::Configured)?
            .map(|again| tried.differences(again))
            .unwrap_or_default())
    }

    /// The chart in `folder`, if there is one.
    pub(crate) fn local_chart(
        &self,
        provider: &ProviderRef,
        folder: &str,
    ) -> Result<Option<&'a ChartFiles>, Unread> {
        let known = self.cluster(provider)?.charts.get(folder).map(Option::as_ref);
        known.ok_or_else(|| Unread::Pending(provider.clone(), vec![Query::Chart(folder.into())]))
    }
}
