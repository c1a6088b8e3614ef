//! What keeps an object from being ready.

/// One reason why an object is not ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trouble {
    /// Its kind.
    pub reason: Reason,
    /// How much it says of the outcome.
    pub severity: Severity,
    /// The pod that has it.
    pub pod: Option<String>,
    /// The container of that pod.
    pub container: Option<String>,
    /// Whether that container has been started again since it failed.
    pub runs_again: bool,
    pub(super) is_in_init_container: bool,
    /// Our own words, and Kubernetes' codes. They hold nothing of the user's.
    pub(super) state: String,
    pub(super) image: Option<String>,
    /// The cluster's words.
    pub(super) message: Option<String>,
}

/// The kinds of trouble that differ in the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// An image cannot be pulled.
    Image,
    /// A container ends with an error.
    Crash,
    /// A container is killed for its memory.
    OutOfMemory,
    /// A probe fails.
    Probe,
    /// A Secret, a ConfigMap or a key is absent, or the container is set up wrongly otherwise.
    Configuration,
    /// The node cannot start the pod, or has evicted it.
    Node,
    /// The scheduler finds no node.
    Unschedulable,
    /// The server refuses the controller's pods.
    Refused,
    /// A claim does not bind, or a volume does not mount.
    Volume,
    /// A Service or an Ingress has no address.
    LoadBalancer,
    /// A Job has failed for good, and its pods do not say why.
    FailedJob,
    /// A delete waits for a finalizer.
    Finalizer,
    /// Nothing is wrong but the time that it takes.
    Slow,
}

/// How much a trouble says of the outcome, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Healthy starts go through this. It explains only a wait that has run out.
    Usual,
    /// It waits for someone who may yet come, such as an autoscaler.
    Waiting,
    /// It has failed, and will again.
    Failing,
}

impl Trouble {
    /// Of an object that is being deleted, and that `obstacles` hold up.
    pub fn of_deletion(obstacles: &[String]) -> Self {
        let trouble = Self::new(Reason::Finalizer, Severity::Waiting, "is still being deleted");
        trouble.saying(Some(&*obstacles.join("; ")))
    }

    pub(super) fn new(reason: Reason, severity: Severity, state: impl Into<String>) -> Self {
        Self {
            reason,
            severity,
            pod: None,
            container: None,
            runs_again: false,
            is_in_init_container: false,
            state: state.into(),
            image: None,
            message: None,
        }
    }

    pub(super) fn saying(self, message: Option<&str>) -> Self {
        let message = message.map(|it| it.trim().trim_end_matches('.')).filter(|it| !it.is_empty());
        Self { message: message.map(Into::into), ..self }
    }

    /// As a clause. Each name and each quotation goes through `show`.
    pub fn describe(&self, names_pod: bool, show: impl Fn(&str) -> String) -> String {
        let pod = self.pod.as_deref().filter(|_| names_pod).map(|it| format!("pod {}", show(it)));
        let init = if self.is_in_init_container { "init " } else { "" };
        let container = self.container.as_deref().map(|it| format!("{init}container {}", show(it)));
        let subject = match (container, pod) {
            (Some(container), Some(pod)) => format!("{container} of {pod}"),
            (Some(one), None) | (None, Some(one)) => one,
            (None, None) => if self.pod.is_some() { "a pod" } else { "it" }.into(),
        };
        let mut text = format!("{subject} {}", self.state);
        text.extend(self.image.as_deref().map(|it| format!(" for image {}", show(it))));
        text.extend(self.message.as_deref().map(|it| format!(": {}", show(it))));
        text
    }
}
