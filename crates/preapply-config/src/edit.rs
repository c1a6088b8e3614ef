//! Adds lines to `.tf` files, and keeps every other byte.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use preapply_core::unstable::Insertion;

use crate::error::Error;
use crate::syntax::Block;

/// The edit that makes `line` the last of `block`, if one more line is all that it takes.
pub(crate) fn line_in(block: &Block, line: &str) -> Option<Insertion> {
    let file = &block.file;
    let brace = block.span.end.checked_sub(1)?;
    let offset = file.line_start(brace);
    let outer = file
        .text
        .get(offset..brace)
        .filter(|before| file.is_editable && before.trim().is_empty())?;
    let first = file
        .text
        .get(block.span.start..offset)?
        .lines()
        .skip(1)
        .find(|line| !line.trim().is_empty());
    let indent = first.map_or_else(
        || format!("{outer}  "),
        |first| first[..first.len() - first.trim_start().len()].into(),
    );
    let newline = if file.text[..offset].ends_with("\r\n") { "\r\n" } else { "\n" };
    Some(Insertion { file: file.name.clone(), offset, text: format!("{indent}{line}{newline}") })
}

/// Makes the edits in the root module `dir`. Each file is replaced whole or not at all.
pub fn insert<'a>(
    dir: &Path,
    insertions: impl IntoIterator<Item = &'a Insertion>,
) -> Result<(), Error> {
    // Two modules may share a file through a link.
    let mut by_file = BTreeMap::<_, BTreeSet<_>>::new();
    for Insertion { file, offset, text } in insertions {
        let path = fs::canonicalize(dir.join(file)).map_err(Error::io("edit", Path::new(file)))?;
        by_file.entry(path).or_default().insert((*offset, text.as_str()));
    }
    by_file
        .iter()
        .try_for_each(|(path, lines)| rewrite(path, lines).map_err(Error::io("edit", path)))
}

fn rewrite(path: &Path, lines: &BTreeSet<(usize, &str)>) -> io::Result<()> {
    let bytes = fs::read(path)?;
    let (text, is_lossy) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    let changed = || io::Error::other("it has changed since it was read; run again");
    let mark = bytes.strip_suffix(text.as_bytes()).filter(|_| !is_lossy).ok_or_else(changed)?;
    let mut text = text.into_owned();
    for &(offset, line) in lines.iter().rev() {
        let is_before_brace = |(before, after): (&str, &str)| {
            before.ends_with('\n') && after.trim_start().starts_with('}')
        };
        if !text.split_at_checked(offset).is_some_and(is_before_brace) {
            return Err(changed());
        }
        text.insert_str(offset, line);
    }
    let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    copy.write_all(&[mark, text.as_bytes()].concat())?;
    copy.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    copy.persist(path)?;
    Ok(())
}
