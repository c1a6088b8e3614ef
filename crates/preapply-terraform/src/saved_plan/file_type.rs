//! Tells a saved plan from what people pass in its place.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::Error;

/// OpenTofu puts its key's metadata first, which is short.
const HEAD: u64 = 64 << 10;

/// What a file that is given as a plan is, by how it begins.
#[derive(PartialEq, Eq)]
pub(crate) enum FileType {
    Archive,
    Encrypted,
    Json,
    Other,
}

impl FileType {
    pub(crate) fn of(file: &Path) -> Result<Self, Error> {
        let mut head = Vec::new();
        File::open(file)
            .and_then(|it| it.take(HEAD).read_to_end(&mut head))
            .map_err(Error::io("read", file))?;
        let text = encoding_rs::UTF_8.decode(&head).0;
        let has = |field| text.contains(&format!("\"{field}\""));
        Ok(match () {
            () if head.starts_with(b"PK") => Self::Archive,
            () if !text.trim_start().starts_with('{') => Self::Other,
            // An encrypted state shows its lineage.
            () if has("encrypted_data") && !has("format_version") && !has("lineage") => {
                Self::Encrypted
            }
            () => Self::Json,
        })
    }
}
