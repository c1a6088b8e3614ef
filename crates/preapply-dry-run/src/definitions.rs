//! The CRDs that the steps of one run bring. A chart that needs one of their kinds is tried as if
//! that were served. Whether the CRD really comes first is for the rules to say.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use preapply_core::ObjectId;
use preapply_core::unstable::{Reply, items, text};
use serde_json::{Value, json};

/// Each under the error of a client that misses it, and with only what discovery tells of it.
#[derive(Default)]
pub struct Definitions(Mutex<BTreeMap<String, Value>>);

impl Definitions {
    /// Adds the CRDs among `objects`.
    pub fn add<'v>(&self, objects: impl IntoIterator<Item = &'v Value>) {
        let crds = objects.into_iter().filter(|it| it["kind"] == "CustomResourceDefinition");
        for spec in crds.map(|it| &it["spec"]) {
            let served = items(&spec["versions"]).filter(|it| it["served"] == true);
            for version in served.filter_map(|it| text(&it["name"])) {
                let [group, kind] =
                    [&spec["group"], &spec["names"]["kind"]].map(|it| text(it).unwrap_or_default());
                let object = ObjectId::new(&format!("{group}/{version}"), kind, None, "");
                let outline = json!({"spec": {
                    "group": group, "names": spec["names"], "scope": spec["scope"],
                    "versions": [{"name": version, "served": true}],
                }});
                self.all().insert(Reply::unserved(&object).message().into(), outline);
            }
        }
    }

    /// Those for want of which Helm has failed with `error`.
    pub(crate) fn missed_in(&self, error: &str) -> Vec<Value> {
        let all = self.all();
        all.iter().filter(|(missed, _)| error.contains(*missed)).map(|(_, it)| it.clone()).collect()
    }

    pub(crate) fn count(&self) -> usize {
        self.all().len()
    }

    fn all(&self) -> MutexGuard<'_, BTreeMap<String, Value>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
