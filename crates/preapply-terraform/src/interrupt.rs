//! A request to stop, which every long step watches for.

use tokio::sync::watch;

/// Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(watch::Sender<Urgency>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    #[default]
    None,
    Asked,
    Repeated,
}

impl Interrupt {
    /// Sets the flag, for good.
    pub fn trigger(&self) {
        self.0.send_modify(|urgency| *urgency = Urgency::Asked.max(*urgency));
    }

    /// The same, and an apply is not to finish what it is doing.
    pub fn repeat(&self) {
        self.0.send_replace(Urgency::Repeated);
    }

    /// Whether the flag is set.
    pub fn is_triggered(&self) -> bool {
        *self.0.borrow() >= Urgency::Asked
    }

    /// Returns once the flag is set.
    pub async fn triggered(&self) {
        self.reaches(Urgency::Asked).await;
    }

    pub(crate) async fn repeated(&self) {
        self.reaches(Urgency::Repeated).await;
    }

    async fn reaches(&self, least: Urgency) {
        // The channel cannot close while `self` holds its sender.
        let _ = self.0.subscribe().wait_for(|urgency| *urgency >= least).await;
    }
}
