//! The questions about whole objects and charts. A rule can do without any of the answers.

use preapply_core::ObjectId;
use preapply_core::unstable::{FieldPath, ProviderRef, Rendering, Step};
use preapply_helm::unstable::ChartFiles;
use serde_json::Value;

use super::World;
use crate::snapshot::{Query, Unread, Variant};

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
