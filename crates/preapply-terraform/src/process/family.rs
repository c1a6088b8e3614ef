//! The processes that a child has started, as far as `/proc` tells.

use std::fs;

use rustix::process::Pid;

pub(super) struct Process {
    pub(super) id: Pid,
    parent: Pid,
    name: String,
}

impl Process {
    /// The kernel keeps 15 bytes of a name.
    pub(super) fn is_provider(&self) -> bool {
        self.name.starts_with("terraform-provi")
    }

    /// Reads `ID (NAME) STATE PARENT ...`.
    fn parse(stat: &str) -> Option<Self> {
        let (id, rest) = stat.split_once(" (")?;
        let (name, rest) = rest.rsplit_once(") ")?;
        let pid = |text: &str| Pid::from_raw(text.parse().ok()?);
        Some(Self { id: pid(id)?, parent: pid(rest.split(' ').nth(1)?)?, name: name.into() })
    }
}

pub(super) fn descendants(ancestor: Pid) -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut others: Vec<Process> = entries
        .filter_map(|entry| Process::parse(&fs::read_to_string(entry.path().join("stat")).ok()?))
        .collect();
    let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}
