//! How much is read from files, plugins and servers. `docs/logins.md` states the same numbers.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A kubeconfig, or a file that it names.
pub(crate) const FILE: Size = Size(16);
/// What a credential plugin prints.
pub(crate) const PLUGIN_OUTPUT: Size = Size(1);
/// One reply of the API server.
pub(crate) const REPLY: Size = Size(128);
/// One event of a watch. etcd stores no object above 1.5 MiB.
pub(crate) const EVENT: Size = Size(16);
/// The nesting of a kubeconfig or of a plugin's output.
pub(crate) const DEPTH: usize = 64;

/// A number of mebibytes.
#[derive(Clone, Copy)]
pub(crate) struct Size(usize);

impl Size {
    pub(crate) const fn bytes(self) -> usize {
        self.0 << 20
    }

    /// How much to read to find out that there is too much.
    pub(crate) const fn exceeded(self) -> u64 {
        self.bytes() as u64 + 1
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the limit of {} MiB", self.0)
    }
}

/// It may be a pipe or a device, so its length says nothing.
pub(crate) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE.exceeded()).read_to_end(&mut bytes)?;
    if bytes.len() > FILE.bytes() {
        return Err(io::Error::other(format!("it is larger than {FILE}")));
    }
    Ok(bytes)
}
