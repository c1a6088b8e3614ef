//! Findings that share a rule and a way out, told once.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use preapply_core::unstable::{Pattern, shell_word};
use preapply_core::{Address, Finding, Status};

/// Past this many, a finding is listed only if it says something new.
const ALWAYS_LISTED: usize = 30;
/// Stands in a help for the finding's own `--adopt ADDRESS`.
const OWN_FLAG: &str = "\0";
/// In the help of every adoption that needs its address spelled out.
const NO_WILDCARD: &str = "exact";

pub(super) struct Group<'a> {
    /// Told in full.
    pub(super) first: &'a Finding,
    pub(super) others: Vec<Other<'a>>,
    /// How many findings it stands for, listed or not.
    pub(super) size: usize,
    /// The way out for all of them.
    pub(super) help: String,
}

pub(super) struct Other<'a> {
    pub(super) finding: &'a Finding,
    /// Its message, or only its object if the first one's message fits it too.
    pub(super) detail: String,
}

impl Group<'_> {
    pub(super) fn unlisted(&self) -> Option<String> {
        let count = self.size - 1 - self.others.len();
        (count > 0).then(|| format!("{count} more like these, which the JSON report lists"))
    }

    /// What its `help` is.
    pub(super) fn help_label(&self) -> &'static str {
        if self.first.status == Status::Repaired { "done" } else { "next" }
    }
}

/// In the order of their first findings.
pub(super) fn groups(findings: &[Finding]) -> Vec<Group<'_>> {
    let mut by_way_out = IndexMap::<_, Vec<&Finding>>::new();
    for finding in findings {
        let sentence = finding.help.split('\n').next().unwrap_or_default();
        let own_flag = finding.address.as_ref().map(adopt_flag);
        let sentence = own_flag.map_or(sentence.into(), |flag| sentence.replace(&flag, OWN_FLAG));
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
    let flags = sentence.contains(OWN_FLAG).then(|| adopt_flags(sentence, members, all));
    let blocks = members.iter().filter_map(|finding| Some(finding.help.split_once('\n')?.1));
    let blocks: IndexSet<_> = flags.as_deref().into_iter().chain(blocks).collect();
    if let Some(command) = one_apply(&blocks) {
        return format!("{sentence}\n{command}");
    }
    let sentence = sentence.replace(OWN_FLAG, "the line below");
    blocks.into_iter().fold(format!("For each: {sentence}"), |help, block| help + "\n" + block)
}

/// One command with all the targets, if each of the `blocks` is a targeted apply.
fn one_apply(blocks: &IndexSet<&str>) -> Option<String> {
    let commands = blocks.iter().map(|block| block.split_once(" apply -target="));
    let commands: Vec<_> = commands.collect::<Option<_>>()?;
    let targets: String = commands.iter().map(|(_, rest)| format!(" -target={rest}")).collect();
    let (program, _) = commands.first().filter(|_| !targets.contains('\n'))?;
    Some(format!("{program} apply{targets}"))
}

/// Covers the members, and no other finding. The instances of one block share a wildcard.
fn adopt_flags(sentence: &str, members: &[&Finding], all: &[Finding]) -> String {
    let inside: IndexSet<_> = members.iter().filter_map(|it| it.address.as_ref()).collect();
    let alike = all.iter().filter(|finding| finding.rule == members[0].rule);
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
            vec![adopt_flag(wildcard)]
        } else {
            addresses.into_iter().map(adopt_flag).collect()
        }
    });
    flags.collect::<Vec<_>>().join(" ")
}

fn adopt_flag(pattern: impl std::fmt::Display) -> String {
    format!("--adopt {}", shell_word(pattern))
}
