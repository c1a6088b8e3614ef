//! A running provider, and what can be asked of it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::Value as Json;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::error::Error;
use crate::process::Process;
use crate::rpc::{Client, accept};
use crate::schema::Schema;
use crate::value::Value;
use crate::wire;

/// A provider's process. Calls may run at once. Dropping it ends the process.
pub struct Provider {
    client: Client,
    block: Schema,
    resources: HashMap<String, (Vec<u8>, OnceLock<Option<Schema>>)>,
    _output: JoinSet<Option<()>>,
    _process: Process,
}

/// A resource's attributes, with the data that its provider keeps beside them.
#[derive(Clone)]
pub struct Instance {
    /// The attributes.
    pub value: Value,
    /// What a state entry holds, in base64, as `private`.
    pub private: Vec<u8>,
}

impl Provider {
    /// Runs `binary` in `dir`, with `variables` set. It gets `patience` to start, and again for each call.
    pub async fn start(
        binary: &Path,
        dir: &Path,
        variables: &[(OsString, OsString)],
        patience: Duration,
    ) -> Result<Self, Error> {
        let connect = async {
            let (process, greeting) = Process::start(binary, dir, variables).await?;
            Ok((process, Client::connect(greeting, patience).await?))
        };
        let (process, client) = timeout(patience, connect).await.map_err(|_| Error::TimedOut)??;
        let mut output = JoinSet::new();
        output.spawn(client.clone().discard_output());

        let schemas: wire::Schemas = client.call("GetProviderSchema", wire::Empty {}).await?;
        accept(&schemas.diagnostics)?;
        let block = Schema::decode(&schemas.provider, client.protocol).ok_or(Error::Shape)?;
        let resources = schemas.resources.into_iter();
        let resources = resources.map(|(name, schema)| (name, (schema, OnceLock::new()))).collect();
        Ok(Self { client, block, resources, _output: output, _process: process })
    }

    /// Gives it a provider block with these `arguments`, less those that it does not know.
    pub async fn configure(&self, terraform_version: &str, arguments: &Json) -> Result<(), Error> {
        let config = self.block.block(arguments)?.encode()?;
        let request = wire::Configure { terraform_version: terraform_version.into(), config };
        let answer: wire::Configured = self.client.call("ConfigureProvider", request).await?;
        accept(&answer.diagnostics)
    }

    /// The schema of a resource type.
    pub fn schema(&self, type_name: &str) -> Result<&Schema, Error> {
        let (encoded, schema) =
            self.resources.get(type_name).ok_or_else(|| Error::UnknownType(type_name.into()))?;
        let schema = schema.get_or_init(|| Schema::decode(encoded, self.client.protocol));
        schema.as_ref().ok_or(Error::Shape)
    }

    /// What it would make of `prior`, given the `proposed` attributes and their `config`.
    pub async fn plan(
        &self,
        type_name: &str,
        prior: &Instance,
        proposed: &Value,
        config: &Value,
    ) -> Result<Instance, Error> {
        let request = change(type_name, &prior.value, proposed, config, &prior.private)?;
        let answer: wire::Planned = self.client.call("PlanResourceChange", request).await?;
        self.instance(type_name, &answer.diagnostics, &answer.state, answer.private)
    }

    /// Has it make the change, on whatever server it was configured for.
    pub async fn apply(
        &self,
        type_name: &str,
        prior: &Value,
        planned: &Instance,
        config: &Value,
    ) -> Result<Instance, Error> {
        let request = change(type_name, prior, &planned.value, config, &planned.private)?;
        let answer: wire::Applied = self.client.call("ApplyResourceChange", request).await?;
        self.instance(type_name, &answer.diagnostics, &answer.state, answer.private)
    }

    /// Refreshes an instance. Its value is null if the object is gone.
    pub async fn read(&self, type_name: &str, current: Instance) -> Result<Instance, Error> {
        let (state, private) = (current.value.encode()?, current.private);
        let request = wire::Read { type_name: type_name.into(), state, private };
        let answer: wire::State = self.client.call("ReadResource", request).await?;
        self.instance(type_name, &answer.diagnostics, &answer.state, answer.private)
    }

    /// The first half of `terraform import`. [`Provider::read`] is the second.
    pub async fn import(&self, type_name: &str, id: &str) -> Result<Instance, Error> {
        let request = wire::Import { type_name: type_name.into(), id: id.into() };
        let answer: wire::Imported = self.client.call("ImportResourceState", request).await?;
        accept(&answer.diagnostics)?;
        let [one] = <[_; 1]>::try_from(answer.resources).map_err(|_| Error::Shape)?;
        self.instance(type_name, &[], &one.state, one.private)
    }

    fn instance(
        &self,
        type_name: &str,
        diagnostics: &[wire::Diagnostic],
        state: &wire::Dynamic,
        private: Vec<u8>,
    ) -> Result<Instance, Error> {
        accept(diagnostics)?;
        Ok(Instance { value: Value::decode(&self.schema(type_name)?.of, state)?, private })
    }
}

impl From<Value> for Instance {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new() }
    }
}

fn change(
    type_name: &str,
    prior: &Value,
    next: &Value,
    config: &Value,
    private: &[u8],
) -> Result<wire::Change, Error> {
    Ok(wire::Change {
        type_name: type_name.into(),
        prior: prior.encode()?,
        next: next.encode()?,
        config: config.encode()?,
        private: private.into(),
    })
}
