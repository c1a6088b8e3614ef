//! The text in a release's record: JSON, compressed, in base64. It holds the release's values, so
//! no error here quotes any of it.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::manifest::Manifest;
use crate::revision::{Driver, Revision, StoredHook};
use crate::values::ReleaseValues;

/// A record is at most 1 MiB, and real ones unpack to a few.
const LARGEST_MIB: u64 = if cfg!(test) { 1 } else { 64 };
const GZIP: [u8; 2] = [0x1f, 0x8b];
const NOT_A_RELEASE: &str = "it does not hold a release as Helm writes it";

/// Only what is used is decoded.
#[derive(Deserialize)]
struct Payload<'a> {
    #[serde(default)]
    namespace: String,
    version: u64,
    info: Info,
    #[serde(borrow)]
    chart: Option<&'a RawValue>,
    #[serde(borrow)]
    config: Option<&'a RawValue>,
    manifest: Option<String>,
    hooks: Option<Vec<StoredHook>>,
}

#[derive(Deserialize)]
struct Info {
    status: String,
    last_deployed: Option<String>,
}

#[derive(Deserialize)]
struct Chart {
    metadata: Option<ChartMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChartMetadata {
    name: String,
    version: String,
}

/// The revision that `record` holds, or why it cannot be read.
pub fn read_revision(record: &Value, driver: Driver) -> Result<Revision, String> {
    let revision = read_payload(&payload(record, driver)?)?;
    let stored_for = record["metadata"]["creationTimestamp"].as_str().and_then(age_of);
    Ok(Revision {
        record: Deserialize::deserialize(record).map_err(|_| NOT_A_RELEASE)?,
        age: [revision.age, stored_for.unwrap_or(Duration::MAX)]
            .into_iter()
            .min()
            .filter(|age| *age < Duration::MAX)
            .unwrap_or_default(),
        ..revision
    })
}

/// The same from a record's text alone. Where that gives no time, its age is the greatest there is.
pub fn read_payload(payload: &[u8]) -> Result<Revision, String> {
    let json = unpack(payload)?;
    let Payload { namespace, version, info, chart, config, manifest, hooks } =
        serde_json::from_slice(&json).map_err(|_| NOT_A_RELEASE)?;
    let source = chart.map_or("{}", RawValue::get);
    let chart = serde_json::from_str::<Chart>(source)
        .map_err(|_| NOT_A_RELEASE)?
        .metadata
        .unwrap_or_default();
    let is_early = |hook: &StoredHook| {
        matches!(&*hook.kind, "Job" | "Pod")
            && hook.events.iter().any(|event| event == "pre-install" || event == "pre-upgrade")
    };
    Ok(Revision {
        number: version,
        status: info.status,
        age: info.last_deployed.as_deref().and_then(age_of).unwrap_or(Duration::MAX),
        chart: format!("chart {} {}", chart.name, chart.version),
        values: config.map(|json| ReleaseValues::new(json.get())).unwrap_or_default(),
        manifest: Manifest::new(manifest.unwrap_or_default(), namespace),
        has_early_hook: hooks.iter().flatten().any(is_early),
        hooks: hooks.unwrap_or_default(),
        source: source.into(),
        ..Revision::default()
    })
}

/// A time in the future has the age zero.
fn age_of(time: &str) -> Option<Duration> {
    Some(Timestamp::now().duration_since(time.parse().ok()?).try_into().unwrap_or_default())
}

/// Sets the status in the payload, which is what Helm goes by, and in the label. All else stays.
pub fn mark_failed(record: &mut Value, driver: Driver) -> Option<()> {
    type Fields = BTreeMap<String, Box<RawValue>>;
    let mut release: Fields =
        serde_json::from_slice(&unpack(&payload(record, driver).ok()?).ok()?).ok()?;
    let mut info: Fields = serde_json::from_str(release.get("info")?.get()).ok()?;
    info.insert("status".into(), to_raw_value("failed").ok()?);
    info.insert("description".into(), to_raw_value("Marked failed by preapply").ok()?);
    release.insert("info".into(), to_raw_value(&info).ok()?);
    record["data"]["release"] = pack(&serde_json::to_vec(&release).ok()?, driver)?.into();
    *record.pointer_mut("/metadata/labels/status")? = "failed".into();
    Some(())
}

/// The text of a record, without the Secret's own encoding.
fn payload(record: &Value, driver: Driver) -> Result<Vec<u8>, &'static str> {
    let text = record["data"]["release"].as_str().ok_or(NOT_A_RELEASE)?;
    match driver {
        Driver::Secret => BASE64_STANDARD.decode(text).map_err(|_| NOT_A_RELEASE),
        Driver::ConfigMap => Ok(text.into()),
    }
}

fn unpack(payload: &[u8]) -> Result<Vec<u8>, String> {
    let bytes = BASE64_STANDARD.decode(payload).map_err(|_| NOT_A_RELEASE)?;
    if !bytes.starts_with(&GZIP) {
        return Ok(bytes);
    }
    let (mut json, limit) = (Vec::new(), LARGEST_MIB << 20);
    GzDecoder::new(&*bytes).take(limit + 1).read_to_end(&mut json).map_err(|_| NOT_A_RELEASE)?;
    if json.len() as u64 > limit {
        return Err(format!("it unpacks to more than {LARGEST_MIB} MiB"));
    }
    Ok(json)
}

fn pack(json: &[u8], driver: Driver) -> Option<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(json).ok()?;
    let text = BASE64_STANDARD.encode(encoder.finish().ok()?);
    Some(if driver == Driver::Secret { BASE64_STANDARD.encode(text) } else { text })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const PENDING: &str = r#"{"version":3,"config":{"big":18446744073709551616},
        "info":{"status":"pending-upgrade","last_deployed":"2020-01-01T02:00:00.5+02:00"}}"#;

    fn record(json: &[u8], driver: Driver) -> Value {
        json!({"metadata": {"labels": {"status": "x"}}, "data": {"release": pack(json, driver)}})
    }

    #[test]
    fn marking_changes_the_status_and_keeps_the_values() {
        for driver in [Driver::Secret, Driver::ConfigMap] {
            let mut record = record(PENDING.as_bytes(), driver);
            let before = read_revision(&record, driver).unwrap();
            assert!(before.is_pending() && before.age.as_secs() > 86_400);
            mark_failed(&mut record, driver).unwrap();
            assert_eq!(read_revision(&record, driver).unwrap().status, "failed");
            assert_eq!(record["metadata"]["labels"]["status"], "failed");
            let json =
                String::from_utf8(unpack(&payload(&record, driver).unwrap()).unwrap()).unwrap();
            assert!(json.contains(r#"{"big":18446744073709551616}"#), "{json}");
        }
    }

    #[test]
    fn the_younger_of_the_two_clocks_gives_the_age() {
        let mut record = record(PENDING.as_bytes(), Driver::Secret);
        record["metadata"]["creationTimestamp"] = "2999-01-01T00:00:00Z".into();
        assert!(read_revision(&record, Driver::Secret).unwrap().age.is_zero());
    }

    #[test]
    fn a_bad_record_is_named_and_not_quoted() {
        let why = |record| read_revision(&record, Driver::Secret).unwrap_err();
        assert_eq!(why(record(br#"{"version":"hunter2"}"#, Driver::Secret)), NOT_A_RELEASE);
        assert_eq!(why(json!({"data": {"release": "?"}})), NOT_A_RELEASE);
        let bomb = record(&vec![b' '; (1 << 20) + 1], Driver::Secret);
        assert_eq!(why(bomb), "it unpacks to more than 1 MiB");
    }
}
