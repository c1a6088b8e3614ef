//! The provisioner of the default storage class. A volume goes when its claim has.

use serde_json::{Value, json};

use crate::api::Api;
use crate::json::text;
use crate::mirror::Mirror;

const PROVISIONER: &str = "lab.test/disks";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const VOLUMES: &str = "/api/v1/persistentvolumes";

pub(super) struct Disks {
    claims: Mirror,
    volumes: Mirror,
}

impl Disks {
    pub(super) fn new(api: &Api) -> Self {
        let metadata = json!({"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
        api.create(
            "/apis/storage.k8s.io/v1/storageclasses",
            json!({"metadata": metadata, "provisioner": PROVISIONER, "allowVolumeExpansion": true}),
        );
        Self { claims: api.mirror("/api/v1/persistentvolumeclaims"), volumes: api.mirror(VOLUMES) }
    }

    pub(super) fn tend(&self, api: &Api) {
        let asks = |claim: &Value| {
            claim["metadata"]["annotations"]["volume.kubernetes.io/storage-provisioner"]
                == PROVISIONER
                && claim["spec"]["volumeName"].is_null()
        };
        for claim in self.claims.matching(asks) {
            let _ = api.request("POST", VOLUMES, Some(volume_for(&claim)));
        }
        let is_done = |volume: &Value| {
            volume["metadata"]["annotations"][PROVISIONED_BY] == PROVISIONER
                && volume["status"]["phase"] == "Released"
                && volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        };
        for volume in self.volumes.matching(is_done) {
            let path = format!("{VOLUMES}/{}", text(&volume["metadata"]["name"]));
            let _ = api.request("DELETE", &path, None);
        }
    }
}

fn volume_for(claim: &Value) -> Value {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    json!({
        "metadata": {"name": metadata["uid"], "annotations": {PROVISIONED_BY: PROVISIONER}},
        "spec": {
            "capacity": spec["resources"]["requests"], "accessModes": spec["accessModes"],
            "storageClassName": spec["storageClassName"], "persistentVolumeReclaimPolicy": "Delete",
            "csi": {"driver": "disks.lab.test", "volumeHandle": metadata["uid"]},
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        },
    })
}
