//! Waits for namespaces' default accounts with a `kube::Client` of your own.
//!
//! Usage: `wait_for_namespaces NAMESPACE...`

use std::{env, error::Error, time::Duration};

use kube::{Client, Config, config::KubeConfigOptions};
use preapply_kube::Wait;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = Client::try_from(Config::from_kubeconfig(&KubeConfigOptions::default()).await?)?;
    let late = Wait::namespaces(env::args().skip(1)).run(&client, Duration::from_secs(60)).await?;
    if let Some(first) = late.first() {
        return Err(format!("{}: {}", first.namespace, first.missing).into());
    }
    println!("ready");
    Ok(())
}
