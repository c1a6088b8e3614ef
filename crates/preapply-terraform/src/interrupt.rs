//! A request to stop, which every long step watches for.

use tokio::sync::watch;

/// Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    /// Sets the flag, for good.
    pub fn trigger(&self) {
        self.0.send_replace(true);
    }

    /// Whether the flag is set.
    pub fn is_triggered(&self) -> bool {
        *self.0.borrow()
    }

    /// Returns once the flag is set.
    pub async fn triggered(&self) {
        // The channel cannot close while `self` holds its sender.
        let _ = self.0.subscribe().wait_for(|is_set| *is_set).await;
    }
}
