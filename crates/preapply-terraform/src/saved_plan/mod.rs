//! What a saved plan was made from, and how today's root module differs from that. What follows
//! from a difference is the caller's to say.

mod archive;
mod backend;
mod compare;
mod file_type;
mod outline;

pub(crate) use archive::Mode;
pub use archive::SavedPlan;
pub use compare::Difference;
pub(crate) use file_type::FileType;
