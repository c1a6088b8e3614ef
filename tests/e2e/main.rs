//! End-to-end tests: the built programs, against real control planes and real Terraform.
#![cfg(unix)]
