//! Makes and replaces symbolic links.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use crate::error::Error;

/// Puts a file in the place of a link. Writing through the link would change the user's file.
pub(crate) fn write(path: &Path, contents: &[u8]) -> Result<(), Error> {
    let write = || {
        if path.is_symlink() {
            unlink(path)?;
        }
        io::Write::write_all(&mut fs::File::create_new(path)?, contents)
    };
    write().map_err(Error::io("write", path))
}

pub(super) fn link(target: &Path, into: &Path) -> io::Result<()> {
    let link = into.join(target.file_name().unwrap_or(OsStr::new("")));
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Windows removes a link to a folder as it does a folder.
pub(super) fn unlink(link: &Path) -> io::Result<()> {
    fs::remove_file(link).or_else(|_| fs::remove_dir(link))
}
