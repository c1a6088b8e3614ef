//! A PostgreSQL server on loopback, for Terraform's `pg` backend.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;

use anyhow::{Result, ensure};

use crate::daemon::Daemon;
use crate::sandbox::free_ports;
use crate::{Package, Run, Sandbox, Signal};

/// An empty database.
pub struct Postgres {
    /// Its connection string.
    pub url: String,
    server: Daemon,
    _sandbox: Sandbox,
}

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

impl Postgres {
    /// Starts the server, and waits until it accepts connections.
    pub fn start() -> Result<Self> {
        let sandbox = Sandbox::new()?;
        let is_root = rustix::process::geteuid().is_root();
        let prefix = if is_root {
            // `nobody` cannot reach the cache in root's home folder, and the programs cannot be moved.
            let prefix = sandbox.dir().join("postgresql");
            Package::POSTGRESQL.install_at(&prefix)?;
            chown(sandbox.dir(), Some(NOBODY), Some(NOBODY))?;
            prefix
        } else {
            Package::POSTGRESQL.install()?
        };
        let command = |program: &str| {
            let mut command = sandbox.command(prefix.join("bin").join(program));
            command.env("TZ", "GMT0");
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };

        let created = Run::of(command("initdb").args([
            "--pgdata=data",
            "--username=lab",
            "--auth=trust",
            "--no-sync",
        ]));
        ensure!(created.code == Some(0), "cannot create the database: {created}");

        let [port] = free_ports()?;
        let url = format!("postgres://lab@127.0.0.1:{port}/postgres?sslmode=disable");
        let mut postgres = command("postgres");
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-F", "-p", &port.to_string()]);
        let mut server = Daemon::start(postgres, &sandbox.dir().join("postgres.log"))?;
        server.wait_until(|| Run::of(command("pg_isready").args(["-d", &url])).code == Some(0))?;
        Ok(Self { url, server, _sandbox: sandbox })
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Unlike a kill, this lets it free its shared memory.
        self.server.stop(Signal::QUIT);
    }
}
