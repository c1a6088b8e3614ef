//! What one address does to one object.

use std::sync::Arc;

use crate::address::ProviderRef;
use crate::kinds::{BuiltIn, is_built_in};
use crate::plan::{Action, ResourceChange};
use crate::stored::Stored;
use crate::{Address, ObjectId};

/// What one address does to one object. A replacement is two steps.
#[derive(Clone, Debug)]
pub struct Step {
    /// The resource instance.
    pub address: Address,
    /// Its block in the configuration, which may be gone.
    pub block: Address,
    /// The provider block that takes the step.
    pub provider: ProviderRef,
    /// What it does.
    pub verb: Verb,
    /// The object, unless a part of its name is not known yet.
    pub object: Option<ObjectId>,
    /// As much as is known of the object.
    pub subject: Subject,
    /// The release through which the address reaches the object.
    pub release: Option<ObjectId>,
    /// For the second half of a replacement, the object of the first.
    pub replaces: Option<ObjectId>,
    /// The entry that it starts from.
    pub entry: Option<Arc<Stored>>,
    /// Whether the plan has it. Else it is told from the state: the plan is targeted, or has
    /// failed, or its refresh has dropped the entry.
    pub is_planned: bool,
    /// The resource's attributes before and after, which only its provider can read.
    pub change: Arc<ResourceChange>,
}

/// What a step does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Makes it.
    Creates,
    /// Takes it into state, by an `import` block.
    Imports,
    /// Keeps it, and changes nothing.
    Holds,
    /// Keeps it, and writes to it.
    Updates,
    /// Keeps some fields set, in an object that is not its own.
    Patches,
    /// Takes those fields away.
    Unpatches,
    /// Reads it, as a data source.
    Reads,
    /// Lets go of it, and leaves it in the cluster.
    Forgets,
    /// Deletes it.
    Deletes,
}

/// What a provider makes of one set of a resource's attributes.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    /// Empty if it is not known yet.
    pub api_version: String,
    /// Likewise.
    pub kind: String,
    /// `None` if it is not known yet.
    pub name: Option<String>,
    /// `None` if there is none, or it is not known yet.
    pub namespace: Option<String>,
    /// Whether the namespace is not known yet.
    pub awaits_namespace: bool,
    /// The uid that the provider's refresh found, which tells the cluster without a connection.
    pub uid: Option<String>,
    /// What a create does where the object is there already.
    pub on_existing: OnExisting,
    /// Whether an update creates the object if it has gone.
    pub update_creates: bool,
    /// Whether the resource only writes some fields.
    pub is_patch: bool,
    /// Whether those fields are the object's data.
    pub patches_data: bool,
    /// Whether destroying the resource leaves the object.
    pub is_kept: bool,
}

/// What a create does where its object is there already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnExisting {
    /// It fails.
    #[default]
    Fails,
    /// It writes over the object, and holds it from then on.
    Overwrites,
    /// It makes none itself: it waits for the one that Kubernetes makes, and holds that.
    TakesOver,
}

impl Subject {
    /// The whole of `object`.
    pub fn of(object: &ObjectId) -> Self {
        Self {
            api_version: object.api_version.clone(),
            kind: object.kind.clone(),
            name: Some(object.name.clone()),
            namespace: object.namespace.clone(),
            ..Self::default()
        }
    }

    /// Whether it is a Helm release.
    pub fn is_release(&self) -> bool {
        self.api_version == "helm.sh/v3" && self.kind == "Release"
    }

    /// The object, if all of its name is known. A listed kind is put where the server would put it.
    pub fn object(&self) -> Option<ObjectId> {
        let is_known =
            !(self.awaits_namespace || self.kind.is_empty() || self.api_version.is_empty());
        let name = self.name.as_deref().filter(|_| is_known)?;
        let mut object =
            ObjectId::new(&self.api_version, &self.kind, self.namespace.as_deref(), name);
        if let Some(kind) = BuiltIn::of(&object) {
            let namespace = object.namespace.take().unwrap_or_else(|| "default".into());
            object.namespace = kind.is_namespaced.then_some(namespace);
        }
        Some(object)
    }
}

impl Step {
    /// The step that this one, of a release, takes for one of its objects.
    #[must_use]
    pub fn part(&self, verb: Verb, object: &ObjectId) -> Self {
        Self {
            verb,
            object: Some(object.clone()),
            subject: Subject::of(object),
            release: self.object.clone(),
            replaces: None,
            ..self.clone()
        }
    }

    /// Whether it makes a new object, alone or as a replacement.
    pub fn creates(&self) -> bool {
        self.verb == Verb::Creates
    }

    /// Whether its address holds the object after the apply.
    pub fn holds_afterwards(&self) -> bool {
        matches!(self.verb, Verb::Creates | Verb::Imports | Verb::Holds | Verb::Updates)
    }

    /// Whether the apply sends the cluster anything for it.
    pub fn writes(&self) -> bool {
        self.is_planned
            && match self.verb {
                Verb::Creates | Verb::Updates | Verb::Deletes | Verb::Unpatches => true,
                Verb::Imports | Verb::Patches => self.change.action != Action::Nothing,
                Verb::Holds | Verb::Reads | Verb::Forgets => false,
            }
    }

    /// Whether it is a destroy in Terraform's terms, or the part of one.
    pub fn destroys(&self) -> bool {
        matches!(self.verb, Verb::Deletes | Verb::Unpatches)
    }

    /// Whether it replaces an object with one of the same name.
    pub fn keeps_name(&self) -> bool {
        self.replaces.is_some() && self.replaces == self.object
    }

    /// Whether `create_before_destroy` has it create an object under the name that the old one still has.
    pub fn meets_itself(&self) -> bool {
        self.keeps_name()
            && self.change.action == (Action::Replace { create_first: true })
            && !self.change.keeps_old
            && self.subject.on_existing == OnExisting::Fails
    }

    /// Whether it is about a deposed object.
    pub fn is_deposed(&self) -> bool {
        self.entry.as_ref().is_some_and(|entry| entry.deposed.is_some())
    }

    /// Whether its object is a Helm release.
    pub fn is_release(&self) -> bool {
        self.subject.is_release()
    }

    /// Whether its object is of this built-in kind.
    pub fn is_kind(&self, kind: &str) -> bool {
        self.subject.kind == kind && !self.is_custom()
    }

    /// Whether its kind may come from a CRD, and so mean anything to an operator or a webhook.
    /// That includes a release.
    pub fn is_custom(&self) -> bool {
        self.subject.api_version.is_empty() || !is_built_in(&self.subject.api_version)
    }

    /// Whether it is custom and no release: one object, which an operator may act on.
    pub fn is_custom_object(&self) -> bool {
        self.is_custom() && !self.is_release()
    }

    /// The object's name, if that much is known.
    pub fn name(&self) -> Option<&str> {
        self.subject.name.as_deref()
    }

    /// The object's namespace, if it has one that is known.
    pub fn namespace(&self) -> Option<&str> {
        self.object.as_ref().map_or(&self.subject.namespace, |object| &object.namespace).as_deref()
    }

    /// The verb that its destroy needs in RBAC's terms, and the object of that.
    pub fn removal(&self) -> Option<(&'static str, &ObjectId)> {
        let old = if self.destroys() { &self.object } else { &self.replaces };
        let old = old.as_ref().filter(|_| !self.change.keeps_old && !self.subject.is_kept)?;
        Some((if self.subject.is_patch { "patch" } else { "delete" }, old))
    }
}
