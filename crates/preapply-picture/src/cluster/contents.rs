//! The questions about whole objects and charts. A rule can do without any of the answers.

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Denied, FieldPath, ProviderRef, Rendered, Rendering, Selection, Step, Trial, Variant,
};
use preapply_helm::unstable::ChartFiles;
use serde_json::Value;

use crate::snapshot::{Query, StandIn, Unread};
use crate::world::World;

impl<'a> World<'a> {
    /// All of the live `object`: `None` if it may not be read, and null if it is absent.
    pub fn live_content(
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
    pub fn whole(&self, provider: &ProviderRef, object: &ObjectId) -> Result<&'a Value, Unread> {
        self.live_content(provider, object)?
            .ok_or_else(|| Unread::Denied(Denied(format!("a live {} cannot be read", object.kind))))
    }

    /// The objects of a built-in `kind`, in one namespace or in all, that the selector `labels` selects.
    pub fn listed(
        &self,
        provider: &ProviderRef,
        kind: &'static str,
        namespace: Option<&str>,
        labels: Option<String>,
    ) -> Result<&'a [Value], Unread> {
        let selection = Selection { kind, namespace: namespace.map(Into::into), labels };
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

    /// What the server says to a dry run of `pod`.
    pub fn pod_trial(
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
    pub fn rendered(&self, part: &Step) -> Option<&'a Value> {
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
    pub fn rendering(
        &self,
        release: &Step,
        variant: Variant,
    ) -> Result<Option<&'a Rendering>, Unread> {
        Ok(self.rendering_or_error(release, variant)?.as_ref().ok())
    }

    pub(crate) fn rendering_or_error(
        &self,
        release: &Step,
        variant: Variant,
    ) -> Result<&'a Rendered, Unread> {
        let key = (release.address.clone(), variant);
        match self.cluster(&release.provider)?.renderings.get(&key) {
            Some(rendered) => Ok(rendered),
            None => {
                Err(Unread::Pending(release.provider.clone(), vec![Query::Rendering(key.0, key.1)]))
            }
        }
    }

    /// The fields of `tried` that differ at each rendering, such as generated passwords.
    pub fn generated_fields(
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
    pub fn local_chart(
        &self,
        provider: &ProviderRef,
        folder: &str,
    ) -> Result<Option<&'a ChartFiles>, Unread> {
        let known = self.cluster(provider)?.charts.get(folder).map(Option::as_ref);
        known.ok_or_else(|| Unread::Pending(provider.clone(), vec![Query::Chart(folder.into())]))
    }
}
