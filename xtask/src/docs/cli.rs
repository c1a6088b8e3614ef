//! The command line reference.

use std::collections::BTreeSet;

use clap::{Arg, Command};

use crate::table::table;

/// The flags that these share are listed once.
const ALIKE: [&str; 3] = ["check", "repair", "apply"];

pub(super) fn reference() -> String {
    let mut program = preapply::cli::command().disable_help_subcommand(true);
    program.build();
    let mut page = format!("# Command line\n\n{}", section(&mut program, |_| true));
    let flags = |name: &str| -> BTreeSet<_> {
        let arguments = program.find_subcommand(name).into_iter().flat_map(Command::get_arguments);
        arguments.filter(|arg| !arg.is_global_set()).map(row).collect()
    };
    let shared = ALIKE.map(flags).into_iter().reduce(|all, one| &all & &one).unwrap_or_default();
    let first = program.find_subcommand(ALIKE[0]).expect("it is a command");
    page += &format!("## Flags of `{}`\n\n", ALIKE.join("`, `"));
    page += &arguments(first, |arg| shared.contains(&row(arg)));
    for command in program.get_subcommands_mut().filter(|c| !c.is_hide_set()) {
        let title = format!("## `preapply {}`\n\n", command.get_name());
        let is_alike = ALIKE.contains(&command.get_name());
        let is_above = |arg: &Arg| arg.is_global_set() || (is_alike && shared.contains(&row(arg)));
        page += &(title + &section(command, |arg| !is_above(arg)));
    }
    page
}

fn section(command: &mut Command, include: impl Fn(&Arg) -> bool) -> String {
    let usage = command.render_usage().to_string();
    let about = command.get_long_about().or(command.get_about());
    let mut text = about.map(|about| format!("{about}\n\n")).unwrap_or_default();
    text += &format!("```text\n{usage}\n```\n\n");
    text += &arguments(command, include);
    if let Some(notes) = command.get_after_long_help().or(command.get_after_help()) {
        text += &format!("```text\n{}\n```\n\n", notes.to_string().trim_end());
    }
    text
}

fn arguments(command: &Command, include: impl Fn(&Arg) -> bool) -> String {
    let listed = |arg: &&Arg| !arg.is_hide_set() && arg.get_id() != "help" && include(arg);
    let rows = Vec::from_iter(command.get_arguments().filter(listed).map(row));
    if rows.is_empty() { String::new() } else { table(["Argument", "Meaning"], rows) + "\n" }
}

fn row(arg: &Arg) -> [String; 2] {
    [format!("`{}`", syntax(arg)), meaning(arg)]
}

fn syntax(arg: &Arg) -> String {
    match (arg.get_short(), arg.get_long()) {
        (Some(short), Some(_)) => format!("-{short}, {arg}"),
        _ if arg.is_last_set() => format!("-- {arg}"),
        _ => arg.to_string(),
    }
}

fn meaning(arg: &Arg) -> String {
    let help = arg.get_long_help().or(arg.get_help());
    let help = help.map(ToString::to_string).unwrap_or_default();
    let mut text = format!("{}.", help.trim_end_matches('.'));
    if !arg.get_action().takes_values() {
        return text;
    }
    let values = arg.get_possible_values();
    if !values.is_empty() && !arg.is_hide_possible_values_set() {
        let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        text += &format!(" One of `{}`.", names.join("`, `"));
    }
    if let [default] = arg.get_default_values() {
        text += &format!(" Default: `{}`.", default.to_string_lossy());
    }
    text
}
