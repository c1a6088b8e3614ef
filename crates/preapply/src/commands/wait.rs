use std::path::Path;

use preapply_core::unstable::{Config, Settings};
use preapply_engine::unstable::{Ledger, Stop};
use preapply_kube::unstable::{Connection, current_environment};

use super::ending::Ending;
use crate::system::{Contexts, ambient_settings, not_ready};
use crate::{Error, Options};

/// What [`wait`](crate::wait) waits for. With none of `namespaces`, `selector` and `all`, it is the namespace
/// of the kubeconfig's context.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wait {
    /// Namespaces by name. They need not exist yet.
    pub namespaces: Vec<String>,
    /// A label selector, which at least one namespace must match.
    pub selector: Option<String>,
    /// Every namespace that is Active now.
    pub all: bool,
    /// The account that each must have. Default: `default`.
    pub service_account: String,
    /// Whether that account must have a token Secret too.
    pub with_token: bool,
}

impl Default for Wait {
    fn default() -> Self {
        Self {
            namespaces: Vec::new(),
            selector: None,
            all: false,
            service_account: "default".into(),
            with_token: false,
        }
    }
}

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    wait: &Wait,
) -> Result<Ending, Stop> {
    if [!wait.namespaces.is_empty(), wait.selector.is_some(), wait.all]
        .iter()
        .filter(|is_set| **is_set)
        .count()
        > 1
    {
        return Err(Error::Input("give only one of: namespaces, --selector, --all".into()).into());
    }
    let environment = current_environment(Path::new("."));
    let mut settings = options
        .kubeconfig
        .as_deref()
        .map_or_else(|| ambient_settings(&environment), Settings::file);
    if let Some(context) = Contexts::new(&options.contexts, &Config::default())?.bare() {
        settings = settings.with_context(context);
    }
    let work = async {
        let Connection { api, namespace, .. } =
            Connection::open(&settings, &environment, options.timeout).await?;
        let scope = match &wait.selector {
            Some(selector) => preapply_kube::Wait::selector(selector),
            None if wait.all => preapply_kube::Wait::all(),
            None if wait.namespaces.is_empty() => preapply_kube::Wait::namespaces([namespace]),
            None => preapply_kube::Wait::namespaces(&wait.namespaces),
        };
        scope
            .account(&wait.service_account)
            .with_token(wait.with_token)
            .run_on(&api, options.timeout)
            .await
    };
    let late = options.interrupt.guard(work).await?.map_err(Error::Cluster)?;
    ledger.open =
        late.iter().map(|late| not_ready(late, &wait.service_account, options.timeout)).collect();
    Ok(Ending::AllClear(format!("Each namespace has its {} account.", wait.service_account)))
}
