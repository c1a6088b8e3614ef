//! A temporary folder and a process group that end with their owner.

use std::ffi::OsStr;
use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Result;

/// A temporary folder, and the processes started for it.
///
/// Destructors do not run for statics or on Ctrl-C, so the cleaning is left to a small shell that
/// waits for the end of a pipe. The pipe closes on drop, and however this process ends.
pub struct Sandbox {
    dir: PathBuf,
    /// Leads the process group, so that its id cannot be reused before the group is killed.
    leader: Child,
    janitor: Child,
}

/// A killed process may finish one last write, hence the second attempt.
const JANITOR: &str =
    r#"read -r _; kill -s KILL -- "-$1"; rm -rf "$2" 2>/dev/null || { sleep 1; rm -rf "$2"; }"#;

impl Sandbox {
    /// Creates an empty one.
    pub fn new() -> Result<Self> {
        let temporary = tempfile::Builder::new().prefix("sandbox-").tempdir()?;
        let dir = temporary.path().canonicalize()?;
        let leader = Command::new("sh")
            .args(["-c", "trap '' HUP; while sleep 3600; do :; done"])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        // It inherits our output, so whoever reads that to its end also waits for the cleaning.
        let janitor = Command::new("sh")
            .args(["-c", JANITOR, "janitor", &leader.id().to_string()])
            .arg(temporary.keep())
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()?;
        Ok(Self { dir, leader, janitor })
    }

    /// The folder.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// A command with an empty environment and no input, whose process dies with the sandbox.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .process_group(self.leader.id().cast_signed());
        command
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(path);
        path.parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::write(&path, contents))
            .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
        path
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).expect("the file is ours");
        path
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.janitor.wait();
        let _ = self.leader.kill();
        let _ = self.leader.wait();
    }
}

/// Distinct loopback ports that were free a moment ago.
pub(crate) fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let mut ports = [0; N];
    let mut held = Vec::new();
    for port in &mut ports {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        *port = listener.local_addr()?.port();
        held.push(listener);
    }
    Ok(ports)
}
