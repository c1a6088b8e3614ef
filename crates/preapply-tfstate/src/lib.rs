//! Lossless reading, editing and writing of Terraform and OpenTofu state (format 4).
//!
//! Whatever is not edited is written back as it was read: unknown fields, deposed entries, and
//! numbers of any size. Nothing here knows of Kubernetes, or runs a process.
//!
//! ```
//! use preapply_tfstate::{Entry, State};
//!
//! let mut state = State::new("1.15.5");
//! let (old, new) = ("null_resource.old".parse()?, "null_resource.new[0]".parse()?);
//! let entry = Entry::parse(r#"{"schema_version": 0, "attributes": {"id": "1"}}"#)?;
//! state.put(&old, r#"provider["registry.terraform.io/hashicorp/null"]"#, entry)?;
//! state.rename(&[(old, new)])?;
//! state.advance_serial()?;
//!
//! let saved = State::parse(state.to_bytes())?;
//! let addresses: Vec<String> = saved.instances().map(|i| i.address.to_string()).collect();
//! assert_eq!(addresses, ["null_resource.new[0]"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod entry;
mod error;
mod json;
mod read;
mod rename;
mod state;
mod write;

pub use entry::Entry;
pub use error::Error;
pub use preapply_core::{Address, Key};
pub use state::{Instance, State};

/// The largest state that is read: 1 GiB.
pub const MAX_BYTES: u64 = 1 << 30;

/// The deepest nesting of JSON that is read.
pub const MAX_DEPTH: usize = 128;
