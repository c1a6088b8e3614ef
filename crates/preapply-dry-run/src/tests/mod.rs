//! The parts that need no provider and no cluster.

mod coming_kinds;
pub(crate) mod exchanges;
mod helm_record;
mod helm_script;
mod local_chart;
mod secrets;
