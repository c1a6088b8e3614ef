//! Puts stand-ins for the pods of workloads to the server.

use futures::StreamExt;
use preapply_core::unstable::{Trial, Tried};
use preapply_gate::unstable::Target;

use crate::server::{self, Server};
use crate::{AT_ONCE, STAND_IN};

/// A trial for each of `pods`, which are a namespace and JSON. One whose namespace is absent is
/// tried in another too, for what the server adds to every pod.
pub async fn try_pods(server: &Server, pods: &[(String, String)]) -> Vec<Trial> {
    let trials = (0..pods.len()).map(|at| async move {
        let (namespace, pod) = &pods[at];
        let mut trial = Trial::from(create(server, namespace, pod).await);
        if matches!(&trial.result, Tried::Replied(reply) if reply.lacks_namespace())
            && let Tried::Replied(reply) = create(server, STAND_IN, pod).await
        {
            trial.stand_in = Some(reply);
        }
        trial
    });
    futures::stream::iter(trials).buffered(AT_ONCE).collect().await
}

async fn create(server: &Server, namespace: &str, pod: &str) -> Tried {
    let pods = Target {
        resource: server::resource("", "v1", "pods"),
        namespace: Some(namespace.into()),
        name: None,
    };
    server.create(&pods, pod.to_owned().into()).await
}
