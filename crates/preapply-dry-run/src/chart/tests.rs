use preapply_core::ObjectId;
use preapply_core::unstable::{ChartWrite, Reply};

use super::created_twice;

fn create(object: ObjectId) -> ChartWrite {
    ChartWrite { reply: Reply::of_helm(&object, ""), object, stand_in: None }
}

fn record() -> ChartWrite {
    create(ObjectId::release("team", "app"))
}

fn job(api_version: &str, namespace: &str, name: &str) -> ChartWrite {
    create(ObjectId::new(api_version, "Job", Some(namespace), name))
}

#[test]
fn one_object_cannot_be_created_twice_at_any_version() {
    for version in ["batch/v1", "batch/v2"] {
        let writes = [record(), job("batch/v1", "team", "a"), job(version, "team", "a")];
        assert_eq!(created_twice(&writes), Some(&writes[2].object));
    }
}

#[test]
fn namesakes_patches_generated_names_and_what_precedes_the_record_can() {
    let (own, mut patch) = (|name| job("batch/v1", "team", name), job("batch/v1", "team", "a"));
    patch.reply.operation.verb = "patch";
    for writes in [
        [record(), own("a"), job("batch/v1", "other", "a")],
        [record(), own("a"), job("example.com/v1", "team", "a")],
        [record(), own("a"), patch],
        [record(), own(""), own("")],
        [own("a"), record(), own("a")],
    ] {
        assert_eq!(created_twice(&writes), None);
    }
}
