//! One binary in one root module, and how its commands are put together.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use preapply_config::unstable::Configuration;
use preapply_core::Address;
use preapply_core::unstable::ProviderName;
use preapply_providers::unstable::PROVIDERS;
use tokio::process::Command;

use crate::arguments::PlanArgs;
use crate::environment::Environment;
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::process::{self, Exit, Streams};
use crate::scratch::Scratch;
use crate::version::{Engine, Provider};
use crate::{binary, diagnostics, layout};

/// What the user has chosen.
pub struct Setup<'a> {
    /// The root module.
    pub dir: &'a Path,
    /// The binary, unless it is the default.
    pub binary: Option<&'a Path>,
    /// What goes to every plan.
    pub args: PlanArgs,
    /// How long to wait for the state lock; `None` plans without it.
    pub lock_timeout: Option<Duration>,
    /// Stops whichever command is running.
    pub interrupt: Interrupt,
}

/// Terraform or OpenTofu, ready to run in a root module.
pub struct Terraform {
    /// The root module, as an absolute path.
    pub dir: PathBuf,
    /// The selected workspace, which exists.
    pub workspace: String,
    /// Which engine it is.
    pub engine: Engine,
    /// Those of the providers that preapply knows which `init` installed.
    pub providers: BTreeMap<ProviderName, Provider>,
    /// What goes to every plan.
    pub args: PlanArgs,
    pub(crate) lock_timeout: Option<Duration>,
    pub(crate) scratch: Scratch,
    pub(crate) binary: PathBuf,
    /// What this run's applies have written, and a `-replace` must not replace again.
    replaced: Mutex<BTreeSet<Address>>,
    environment: Environment,
    interrupt: Interrupt,
}

impl Terraform {
    /// Finds the binary, and makes sure that it is safe to read state and plan with it.
    pub async fn open(setup: Setup<'_>) -> Result<Self, Error> {
        let Setup { dir, binary, mut args, lock_timeout, interrupt } = setup;
        let dir = dunce::canonicalize(dir).map_err(Error::io("use the root module", dir))?;
        let binary = binary::find(binary)?;
        layout::refuse_remote_execution(&dir)?;

        let workspace = layout::workspace(&dir);
        let environment = Environment::new(&dir, &workspace);
        let version = command(&binary, &dir, &environment, "version");
        let exit = process::run(version, Streams::Capture, &interrupt).await?;
        let output = String::from_utf8_lossy(&exit.stdout);
        let engine = Engine::parse(&output).ok_or_else(|| {
            let errors = diagnostics::tidy(&exit.stderr);
            let message = format!(
                "`{} version` names neither Terraform nor OpenTofu; correct it, or pass \
                 --terraform\n{errors}",
                binary.display()
            );
            Error::Setup(message.trim_end().into())
        })?;
        if !engine.is_at_least(0, 12) {
            let version = &engine.version;
            return Err(Error::Setup(format!(
                "Terraform {version} writes state format 3; upgrade to 0.12.31 and apply once"
            )));
        }
        let find =
            |known: ProviderName| Some((known, Provider::find(known.0, &output, &engine, &dir)?));
        let providers: BTreeMap<_, _> =
            PROVIDERS.iter().map(|it| it.name()).filter_map(find).collect();
        tracing::debug!("running {}, version {}", binary.display(), engine.version);
        for (known, found) in &providers {
            tracing::debug!("the {known} provider is {}", found.version);
        }

        let scratch = Scratch::new()?;
        args.keep_files(&dir, &scratch, &interrupt).await?;
        let terraform = Self {
            dir,
            workspace,
            engine,
            providers,
            args,
            lock_timeout,
            scratch,
            binary,
            replaced: Mutex::default(),
            environment,
            interrupt,
        };
        terraform.require_workspace().await?;
        Ok(terraform)
    }

    /// Reads the root module's files as they are now.
    pub fn configuration(&self) -> Result<Configuration, Error> {
        let installed = layout::installed_modules(&self.dir);
        Ok(Configuration::load(&self.dir, &installed, self.engine.reads_tofu_files())?)
    }

    /// Whether OpenTofu is set to encrypt, so that no plaintext may be stored.
    pub fn encrypts(&self, configuration: &Configuration) -> bool {
        let has_key = env::var_os("TF_ENCRYPTION").is_some_and(|value| !value.is_empty());
        self.engine.is_opentofu && (has_key || configuration.declares_encryption())
    }

    /// Any other command would create a mistyped workspace, and find it empty.
    async fn require_workspace(&self) -> Result<(), Error> {
        if self.workspace == layout::DEFAULT_WORKSPACE {
            return Ok(());
        }
        let listed = self.succeed(self.command("workspace list"), Streams::Capture).await?;
        let listed = String::from_utf8_lossy(&listed);
        let lines = listed
            .lines()
            .filter_map(|line| line.strip_prefix("* ").or_else(|| line.strip_prefix("  ")));
        let names: Vec<&str> = lines.map(str::trim).collect();
        if names.contains(&self.workspace.as_str()) {
            return Ok(());
        }
        Err(Error::Setup(format!(
            "workspace `{}` does not exist (there are: {}); correct TF_WORKSPACE, or create it \
             with `{} workspace new`",
            self.workspace,
            names.join(", "),
            self.engine.command(),
        )))
    }

    /// The arguments for a plan of `stage`, or with none, of all that the user has asked for.
    pub(crate) fn plan_args(&self, stage: &[Address]) -> PlanArgs {
        let mut args = self.args.narrowed_to(stage);
        args.drop_replacements(&self.replaced.lock().unwrap_or_else(PoisonError::into_inner));
        args
    }

    pub(crate) fn note_replaced(&self, address: &Address) {
        self.replaced.lock().unwrap_or_else(PoisonError::into_inner).insert(address.clone());
    }

    /// A command other than `plan`.
    pub(crate) fn command(&self, subcommand: &str) -> Command {
        let mut command = self.bare_command(subcommand);
        if self.engine.takes_variables(subcommand) {
            self.args.pass_variables(&mut command);
        }
        command
    }

    pub(crate) fn bare_command(&self, subcommand: &str) -> Command {
        command(&self.binary, &self.dir, &self.environment, subcommand)
    }

    pub(crate) fn lock_flag(&self) -> String {
        self.lock_timeout.map_or("-lock=false".into(), |timeout| {
            format!("-lock-timeout={}ms", timeout.as_millis().min(u32::MAX.into()))
        })
    }

    pub(crate) async fn run(&self, command: Command, streams: Streams<'_>) -> Result<Exit, Error> {
        // Only the subcommand is logged: a `-var` may be secret.
        let (name, began) = (self.describe(&command), std::time::Instant::now());
        let mut exit = process::run(command, streams, &self.interrupt).await?;
        tracing::debug!("`{name}` took {:.2?}", began.elapsed());
        exit.stderr = diagnostics::tidy(&exit.stderr);
        Ok(exit)
    }

    /// The output of a command that must not fail.
    pub(crate) async fn succeed(
        &self,
        command: Command,
        streams: Streams<'_>,
    ) -> Result<Vec<u8>, Error> {
        let name = self.describe(&command);
        match self.run(command, streams).await? {
            Exit { code: Some(0), stdout, .. } => Ok(stdout),
            Exit { stderr, .. } => Err(diagnostics::held_lock(&stderr)
                .unwrap_or(Error::Failed { command: name, output: stderr })),
        }
    }

    fn describe(&self, command: &Command) -> String {
        let words = command
            .as_std()
            .get_args()
            .filter_map(|word| word.to_str())
            .take_while(|word| !word.starts_with('-'));
        [self.engine.command()].into_iter().chain(words).collect::<Vec<_>>().join(" ")
    }
}

fn command(binary: &Path, dir: &Path, environment: &Environment, subcommand: &str) -> Command {
    let mut command = Command::new(binary);
    environment.apply_to(command.current_dir(dir).args(subcommand.split(' ')));
    command
}
