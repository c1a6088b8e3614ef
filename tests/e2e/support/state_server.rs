//! The server of Terraform's `http` backend, which a test can stall or break in mid-write.

use std::sync::{Arc, Mutex, MutexGuard};

use preapply_tests::eventually;

use super::Stub;
use super::stub::Exchange;

pub(crate) struct StateServer {
    stub: Stub,
    store: Arc<Mutex<Store>>,
}

#[derive(Default)]
pub(crate) struct Store {
    pub(crate) state: Vec<u8>,
    /// Unlike a file lock, this one outlives a holder that is killed.
    pub(crate) lock: Option<Vec<u8>>,
    pub(crate) refuses_writes: bool,
    /// Requests with this method wait until it is cleared.
    pub(crate) stall: Option<&'static str>,
    pub(crate) has_stalled: bool,
}

impl StateServer {
    pub(crate) fn start() -> Self {
        let store = Arc::<Mutex<Store>>::default();
        let shared = Arc::clone(&store);
        Self { stub: Stub::start(move |exchange| serve(&shared, exchange)), store }
    }

    pub(crate) fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock().unwrap()
    }

    /// The block that makes a module use this server.
    pub(crate) fn backend(&self) -> String {
        let url = self.stub.url();
        format!(
            r#"terraform {{
  backend "http" {{
    address        = "{url}"
    lock_address   = "{url}"
    unlock_address = "{url}"
  }}
}}"#
        )
    }
}

fn serve(store: &Mutex<Store>, exchange: Exchange) {
    let mut store = eventually("the end of the stall", || {
        let mut store = store.lock().unwrap();
        let is_stalled = store.stall == Some(&exchange.method);
        store.has_stalled |= is_stalled;
        (!is_stalled).then_some(store)
    });
    match (exchange.method.as_str(), store.lock.clone()) {
        ("GET", _) => return exchange.reply(200, &store.state),
        ("LOCK", Some(holder)) => return exchange.reply(423, holder),
        ("LOCK", None) => store.lock = Some(exchange.body.clone()),
        ("UNLOCK", _) => store.lock = None,
        _ if store.refuses_writes => return exchange.reply(403, ""),
        _ => store.state.clone_from(&exchange.body),
    }
    exchange.reply(200, "");
}
