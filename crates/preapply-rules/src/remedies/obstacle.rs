//! From an obstacle to a finding that is as sure as the obstacle is.

use preapply_core::Address;
use preapply_core::unstable::Proposal;

use crate::facts::forecast::intended::Obstacle;
use crate::remedies::{Diagnosis, Examined};

/// What a rule makes of the write at one address. A read that is refused leaves that unchecked.
pub(crate) type Foreseen = (Address, Examined);

impl Obstacle {
    /// `otherwise` is another way out.
    pub(crate) fn conclude(&self, diagnosis: Diagnosis, otherwise: &str) -> Proposal {
        let help = format!("{} {otherwise}", self.remedy).trim_end().to_owned();
        if self.is_certain { diagnosis.blocked(help) } else { diagnosis.warning(help) }
    }
}
