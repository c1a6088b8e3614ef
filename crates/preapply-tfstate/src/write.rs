//! From a [`State`] to bytes, laid out as Terraform does.

use std::io::{self, Write};
use std::sync::Arc;

use crate::State;
use crate::json::{Json, line_break};
use crate::state::Resource;

impl State {
    /// Writes the state as UTF-8. It makes many small writes, so give it a buffered writer.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        object(&mut out, &self.fields, 0, "resources", |out| {
            let kept = self
                .resources
                .values()
                .filter(|resource| !(resource.edited && resource.is_empty()));
            enclose(out, *b"[]", kept.map(Arc::as_ref), 1, resource)
        })?;
        out.write_all(b"\n")?;
        out.flush()
    }

    /// The state as UTF-8.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)
            .expect("a resource that was read has fields, and a Vec takes any write");
        bytes
    }
}

fn resource<W: Write>(out: &mut W, resource: &Resource) -> io::Result<()> {
    if !resource.edited {
        return out.write_all(resource.json.as_str().as_bytes());
    }
    let mut fields = resource.json.fields().map_err(io::Error::other)?;
    fields.entry("instances".into()).or_insert_with(|| Json::array(&[], 3));
    object(out, &fields, 2, "instances", |out| {
        enclose(out, *b"[]", resource.slots.values().flatten(), 3, |out, slot| {
            out.write_all(slot.entry.as_json().as_bytes())
        })
    })
}

/// Writes `fields`, leaving the value of `streamed` to `stream`, so that it is never held whole.
fn object<W: Write>(
    out: &mut W,
    fields: &crate::json::Fields,
    depth: usize,
    streamed: &str,
    stream: impl Fn(&mut W) -> io::Result<()>,
) -> io::Result<()> {
    enclose(out, *b"{}", fields.iter(), depth, |out, (key, value)| {
        write!(out, "{}: ", Json::of(key, 0).as_str())?;
        if key == streamed { stream(out) } else { out.write_all(value.as_str().as_bytes()) }
    })
}

fn enclose<W: Write, T>(
    out: &mut W,
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    depth: usize,
    write_item: impl Fn(&mut W, T) -> io::Result<()>,
) -> io::Result<()> {
    let (indent, mut separator) = (line_break(depth + 1), "");
    out.write_all(&[open])?;
    for item in items {
        write!(out, "{separator}{indent}")?;
        write_item(out, item)?;
        separator = ",";
    }
    if !separator.is_empty() {
        out.write_all(line_break(depth).as_bytes())?;
    }
    out.write_all(&[close])
}
