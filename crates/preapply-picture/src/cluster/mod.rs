//! More of what a [`World`](crate::world::World) can be asked about its clusters.

mod contents;
pub(crate) mod kinds;
mod sameness;
