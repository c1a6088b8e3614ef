//! From bytes to a [`State`], or to the reason why they are not one.

use std::sync::Arc;

use indexmap::IndexMap;
use preapply_core::{Address, Key};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::json::{Fields, Json};
use crate::state::{Resource, Slot};
use crate::{Entry, Error, MAX_BYTES, MAX_DEPTH, State};

#[derive(Deserialize)]
struct ResourceHeader<'a> {
    module: Option<String>,
    mode: Mode,
    #[serde(rename = "type")]
    resource_type: String,
    name: String,
    provider: Option<String>,
    #[serde(borrow)]
    instances: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Managed,
    Data,
}

#[derive(Deserialize)]
struct EntryHeader {
    index_key: Option<Key>,
    deposed: Option<String>,
    provider: Option<String>,
}

impl State {
    /// Reads a state in UTF-8, or in UTF-16 with a byte order mark, however it is laid out.
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Error> {
        let json = Json::from(decode(bytes)?);
        let mut fields = json.fields().map_err(|error| match error {
            Error::Syntax { .. } => truncation(json.as_str()).unwrap_or(error),
            _ => error,
        })?;
        check_format(&fields)?;

        let mut resources = IndexMap::new();
        let list = fields.insert("resources".into(), Json::array(&[], 1));
        for json in list.map(|list| list.items()).transpose()?.unwrap_or_default() {
            let (address, resource) = resource(json)?;
            if let (position, Some(_)) =
                resources.insert_full(Arc::new(address), Arc::new(resource))
            {
                return Err(Error::Malformed(format!(
                    "{} is in it twice",
                    resources.keys()[position]
                )));
            }
        }
        let serial =
            fields.get("serial").ok_or_else(|| Error::Malformed("it has no serial".into()))?;
        let lineage = fields
            .get("lineage")
            .map(|lineage| lineage.parse("`lineage` to be a string"))
            .transpose()?;
        Ok(Self {
            serial: serial.parse("`serial` to be a whole number")?,
            lineage: lineage.unwrap_or_default(),
            fields,
            resources,
        })
    }
}

fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    // A saved plan is a zip file.
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(Error::Plan);
    }
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(&bytes);
    if is_lossy {
        return Err(Error::Encoding);
    }
    if text.trim_start().is_empty() {
        return Err(Error::Empty);
    }
    check_depth(text.as_bytes())?;
    Ok(text.into_owned())
}

/// The error for `text`, if it is the start of a JSON object.
fn truncation(text: &str) -> Option<Error> {
    // serde_json takes a number that is cut short for an invalid one.
    let text = text.trim_end_matches(['-', '+', '.', 'e', 'E']);
    let error = serde_json::from_str::<IgnoredAny>(text).err()?;
    let is_cut_off = error.is_eof() && text.trim_start().starts_with('{');
    is_cut_off.then(|| Error::Truncated { line: error.line() })
}

/// serde_json sets no limit on the values that it only skips.
fn check_depth(mut rest: &[u8]) -> Result<(), Error> {
    let mut depth = 0_usize;
    while let [byte, after @ ..] = rest {
        rest = after;
        match byte {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(Error::TooDeep),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            b'"' => rest = after_string(rest),
            _ => {}
        }
    }
    Ok(())
}

fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

fn check_format(fields: &Fields) -> Result<(), Error> {
    match fields.get("version") {
        _ if fields.contains_key("encrypted_data") => Err(Error::Encrypted),
        None if fields.contains_key("format_version") => Err(Error::Plan),
        None => Err(Error::Malformed("it has no version".into())),
        Some(version) => match version.parse("`version` to be a whole number")? {
            4 => Ok(()),
            old @ ..4 => Err(Error::OldFormat(old)),
            new => Err(Error::NewFormat(new)),
        },
    }
}

fn resource(json: Json) -> Result<(Address, Resource), Error> {
    require_object(&json)?;
    let header: ResourceHeader<'_> =
        json.parse("each resource to have a mode, a type, a name and a list of instances")?;
    let module = header.module.unwrap_or_default().parse().map_err(|_| {
        Error::Malformed(format!(
            "the module of {}.{} is not an address",
            header.resource_type, header.name
        ))
    })?;
    let address =
        Address::new(module, header.mode == Mode::Data, &header.resource_type, &header.name);

    let instances = header.instances.unwrap_or_default();
    let mut slots = IndexMap::with_capacity(instances.len());
    for instance in instances {
        let entry = json.slice(instance);
        require_object(&entry)?;
        let EntryHeader { index_key, deposed, provider } =
            entry.parse("each index_key to be a whole number or a string")?;
        let key = (index_key, deposed.filter(|key| !key.is_empty()));
        if slots.insert(key, Some(Slot { entry: Entry(entry), provider })).is_some() {
            return Err(Error::Malformed(format!("an instance of {address} is in it twice")));
        }
    }
    let provider = header.provider;
    Ok((address, Resource { json, edited: false, provider, slots }))
}

/// serde would also read a struct from a list.
fn require_object(json: &Json) -> Result<(), Error> {
    if json.as_str().starts_with('{') {
        Ok(())
    } else {
        Err(Error::Malformed("expected each resource and instance to be an object".into()))
    }
}
