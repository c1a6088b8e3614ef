//! End-to-end tests: the built programs, against real control planes and real Terraform.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "helpers assert, like the tests that call them")]

mod action;
mod adoption;
mod adoption_marks;
mod applying;
mod approvals;
mod automount;
mod backends;
mod bad_input;
mod charts;
mod consent;
mod default_accounts;
mod dry_run;
mod examples;
mod exceptions;
mod faults;
mod guards;
mod holders;
mod hosts;
mod identities;
mod inputs;
mod install;
mod interruption;
mod kubeconfigs;
mod layouts;
mod logins;
mod losses;
mod permissions;
mod pipelines;
mod platform;
mod promises;
mod provider_blocks;
mod renames;
mod reports;
mod rollouts;
mod secrets;
mod stages;
mod state_files;
mod support;
mod tokens;
mod undo;
mod unknown_values;
mod unordered_states;
mod wait;
mod workspaces;
