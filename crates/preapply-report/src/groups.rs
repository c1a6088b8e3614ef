//! Findings that share a rule and a way out, told once.

use std::collections::HashSet;

use preapply_core::unstable::{Pattern, shell_word};
use preapply_core::{Address, Finding, Rule, Status};

use indexmap::{IndexMap, IndexSet};

/// Past this many, a finding is listed only if it says something new.
const ALWAYS_LISTED: usize = 30;
/// In the help of every adoption that needs its address spelled out.
const NO_WILDCARD: &str = "exact";

pub(crate) struct Group<'a> {
    /// Told in full.
    pub(crate) first: &'a Finding,
    pub(crate) others: Vec<Other<'a>>,
    /// How many findings it stands for, listed or not.
    pub(crate) size: usize,
    /// The way out for all of them.
    pub(crate) help: String,
}

pub(crate) struct Other<'a> {
    pub(crate) finding: &'a Finding,
    /// Its message, or only its object if the first one's message fits it too.
    pub(crate) detail: String,
}

/// A flag by which a help names its finding's own address.
#[derive(Clone, Copy)]
enum OwnFlag {
    Adopt,
    Skip,
}

impl OwnFlag {
    const ALL: [Self; 2] = [Self::Adopt, Self::Skip];

    /// Stands for the flag in a help, so that the helps of like findings are equal.
    fn placeholder(self) -> &'static str {
        match self {
            Self::Adopt => "\0",
            Self::Skip => "\u{1}",
        }
    }

    fn spell(self, rule: Rule, pattern: impl std::fmt::Display) -> String {
        match self {
            Self::Adopt => format!("--adopt {}", shell_word(pattern)),
            Self::Skip => format!("--skip {}", shell_word(format!("{rule}={pattern}"))),
        }
    }
}

impl Group<'_> {
    pub(crate) fn unlisted(&self) -> Option<String> {
        let count = self.size - 1 - self.others.len();
        (count > 0).then(|| format!("{count} more like these, which the JSON report lists"))
    }

    /// What its `help` is.
    pub(crate) fn help_label(&self) -> &'static str {
        if self.first.status == Status::Repaired { "done" } else { "next" }
    }
}

/// In the order of their first findings.
pub(crate) fn groups(findings: &[Finding]) -> Vec<Group<'_>> {
    let mut by_way_out = IndexMap::<_, Vec<&Finding>>::new();
    for finding in findings {
        let mut sentence = finding.help.split('\n').next().unwrap_or_default().to_owned();
        if let Some(address) = &finding.address {
            for flag in OwnFlag::ALL {
                sentence = sentence.replace(&flag.spell(finding.rule, address), flag.placeholder());
            }
        }
        by_way_out.entry((finding.status, finding.rule, sentence)).or_default().push(finding);
    }
    let group = |((.., sentence), members): ((_, _, String), Vec<_>)| Group {
        first: members[0],
        others: others(&members),
        size: members.len(),
        help: help(&sentence, &members, findings),
    };
    by_way_out.into_iter().map(group).collect()
}

fn others<'a>(members: &[&'a Finding]) -> Vec<Other<'a>> {
    let first = shape(members[0]);
    let mut told = HashSet::from([first.clone()]);
    let listed = members.iter().enumerate().skip(1).filter_map(|(position, &finding)| {
        let shape = shape(finding);
        let detail = match finding.object.as_ref().filter(|_| finding.address.is_some()) {
            _ if shape != first => finding.message.replace('\n', " "),
            Some(object) => object.to_string(),
            None => String::new(),
        };
        (told.insert(shape) || position < ALWAYS_LISTED).then_some(Other { finding, detail })
    });
    listed.collect()
}

/// The message without the names that are the finding's own.
fn shape(finding: &Finding) -> String {
    let object = finding.object.as_ref().map(ToString::to_string);
    let name =
        finding.address.as_ref().map(|address| format!(".{}{}", address.name(), key(address)));
    let message = finding.message.split(' ').map(without_keys).collect::<Vec<_>>().join(" ");
    object.into_iter().chain(name).fold(message, |text, own| text.replace(&own, ""))
}

/// The block, if `word` is a resource in an instance of a module.
fn without_keys(word: &str) -> String {
    let address = word.parse::<Address>().ok().filter(|_| word.starts_with("module."));
    address.map_or(word.into(), |address| address.block().to_string())
}

/// With its brackets.
fn key(address: &Address) -> String {
    address.to_string().split_off(address.with_key(None).to_string().len())
}

fn help(sentence: &str, members: &[&Finding], all: &[Finding]) -> String {
    if let [only] = members {
        return only.help.clone();
    }
    let named = OwnFlag::ALL.into_iter().filter(|flag| sentence.contains(flag.placeholder()));
    let named: Vec<_> = named.collect();
    let flags: Vec<_> = named.iter().map(|&flag| joined(flag, sentence, members, all)).collect();
    let blocks = members.iter().filter_map(|finding| Some(finding.help.split_once('\n')?.1));
    let blocks: IndexSet<_> = flags.iter().map(String::as_str).chain(blocks).collect();
    if let Some(command) = one_apply(&blocks) {
        return format!("{sentence}\n{command}");
    }
    let lines: &[&str] = match named.len() {
        1 => &["the line below"],
        _ => &["the first line below", "the second line below"],
    };
    let sentence = named.iter().zip(lines).fold(sentence.to_owned(), |sentence, (flag, line)| {
        sentence.replace(flag.placeholder(), line)
    });
    blocks.into_iter().fold(format!("For each: {sentence}"), |help, block| help + "\n" + block)
}

/// One command with all the targets, if each of the `blocks` is a targeted apply.
fn one_apply(blocks: &IndexSet<&str>) -> Option<String> {
    let commands = blocks.iter().map(|block| {
        block.split_once(" -target=").filter(|(start, _)| start.split(' ').any(|it| it == "apply"))
    });
    let commands: Vec<_> = commands.collect::<Option<_>>()?;
    let targets: String = commands.iter().map(|(_, rest)| format!(" -target={rest}")).collect();
    let (start, _) = commands.first().filter(|_| !targets.contains('\n'))?;
    Some(format!("{start}{targets}"))
}

/// Covers the members, and no other finding. The instances of one block share a wildcard.
fn joined(flag: OwnFlag, sentence: &str, members: &[&Finding], all: &[Finding]) -> String {
    let rule = members[0].rule;
    let inside: IndexSet<_> = members.iter().filter_map(|it| it.address.as_ref()).collect();
    let alike = all.iter().filter(|finding| finding.rule == rule);
    let outside: Vec<_> =
        alike.filter_map(|it| it.address.as_ref()).filter(|it| !inside.contains(it)).collect();
    let takes_wildcards = !sentence.contains(NO_WILDCARD);

    let mut by_block = IndexMap::<_, Vec<&Address>>::new();
    for &address in &inside {
        by_block.entry(Pattern::for_instances_like(address)).or_default().push(address);
    }
    let flags = by_block.into_iter().flat_map(|(wildcard, addresses)| {
        let is_tight = |pattern: Pattern| !outside.iter().any(|other| pattern.matches(other));
        if takes_wildcards && addresses.len() > 1 && wildcard.parse().is_ok_and(is_tight) {
            vec![flag.spell(rule, wildcard)]
        } else {
            addresses.into_iter().map(|address| flag.spell(rule, address)).collect()
        }
    });
    flags.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_skips_of_like_findings_are_joined() {
        let findings = ["a.b[0]", "a.b[1]", "a.c"].map(|address| {
            let help = format!("If so, pass {}.", OwnFlag::Skip.spell(Rule::DestroysData, address));
            let mut finding = Finding::new(Rule::DestroysData, Status::Blocked, "Lost.", help);
            finding.address = address.parse().ok();
            finding
        });
        let helps: Vec<_> = groups(&findings).into_iter().map(|group| group.help).collect();
        let flags = "--skip 'destroys-data=a.b[*]' --skip destroys-data=a.c";
        assert_eq!(helps, [format!("For each: If so, pass the line below.\n{flags}")]);
    }
}
