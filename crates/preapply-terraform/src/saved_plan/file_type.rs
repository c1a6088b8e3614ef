//! Tells a saved plan from what people pass in its place.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::Error;

/// OpenTofu puts its key's metadata first, which is short.
const HEAD: u64 = 64 << 10;

/// What a file that is given as a plan is, by how it begins.
#[derive(PartialEq, Eq)]
pub enum FileType {
    /// A plan, or any other zip file.
    Archive,
    /// A plan that OpenTofu has encrypted.
    Encrypted,
    /// Any other JSON object.
    Json,
    /// None of those.
    Other,
}

impl FileType {
    /// That of `file`.
    pub fn of(file: &Path) -> Result<Self, Error> {
        let mut head = Vec::new();
        File::open(file)
            .and_then(|it| it.take(HEAD).read_to_end(&mut head))
            .map_err(Error::io("read", file))?;
        let text = encoding_rs::UTF_8.decode(&head).0;
        Ok(match () {
            () if head.starts_with(b"PK") => Self::Archive,
            () if !text.trim_start().starts_with('{') => Self::Other,
            () if text.contains("\"encrypted_data\"") && !text.contains("\"format_version\"") => {
                Self::Encrypted
            }
            () => Self::Json,
        })
    }
}
