//! The provider's process: shut off from the user's environment, and gone when we are.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::error::Error;

/// Not a secret: it only tells a provider that it was not started by hand.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// All that a provider sees of our environment, unless its caller adds more. Any other variable might name a server.
const INHERITED: [&str; 2] = ["PATH", "SYSTEMROOT"];
const LONGEST_GREETING: u64 = 4096;

/// A running provider. Dropping it kills it.
pub(crate) struct Process {
    _provider: Child,
    #[cfg(unix)]
    _watchdog: Child,
    _home: TempDir,
}

/// A provider's first line.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Greeting {
    pub(crate) protocol: Protocol,
    pub(crate) endpoint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Five,
    Six,
}

impl Process {
    pub(crate) async fn start(
        binary: &Path,
        dir: &Path,
        variables: &[(OsString, OsString)],
    ) -> Result<(Self, Greeting), Error> {
        let failed = |error: io::Error| Error::Start(error.to_string());
        let home = private_folder().map_err(failed)?;
        let mut command = Command::new(binary);
        command.current_dir(dir).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.envs(["HOME", "USERPROFILE", "TMPDIR", "TMP"].map(|name| (name, home.path())));
        command.envs(variables.iter().cloned());
        command.envs([
            ("TF_PLUGIN_MAGIC_COOKIE", COOKIE),
            ("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
            // Nobody reads its log, which is slow to write.
            ("TF_LOG_SDK", "off"),
        ]);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());

        #[cfg(unix)]
        let watchdog = watchdog(home.path()).map_err(failed)?;
        #[cfg(unix)]
        command.process_group(watchdog.id().and_then(|id| id.try_into().ok()).unwrap_or_default());
        let mut provider = command.kill_on_drop(true).spawn().map_err(failed)?;

        let mut line = String::new();
        if let Some(output) = &mut provider.stdout {
            let mut output = BufReader::new(output.take(LONGEST_GREETING));
            output.read_line(&mut line).await.map_err(failed)?;
        }
        if line.is_empty() {
            return Err(Error::Exited);
        }
        let greeting = Greeting::parse(&line)
            .ok_or_else(|| Error::Start("it does not offer protocol 5 or 6".into()))?;
        let process = Self {
            _provider: provider,
            #[cfg(unix)]
            _watchdog: watchdog,
            _home: home,
        };
        Ok((process, greeting))
    }
}

impl Greeting {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.trim_end().split('|').collect();
        let ["1", protocol, network, address, "grpc", ..] = fields[..] else { return None };
        let protocol = match protocol {
            "5" => Protocol::Five,
            "6" => Protocol::Six,
            _ => return None,
        };
        let endpoint = match network {
            "unix" => format!("unix://{address}"),
            "tcp" if address.starts_with("127.0.0.1:") => format!("http://{address}"),
            _ => return None,
        };
        Some(Self { protocol, endpoint })
    }
}

/// The provider puts its socket here, where no other user can reach it.
fn private_folder() -> io::Result<TempDir> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    // A socket's whole path must fit in about 100 bytes.
    let is_too_long = cfg!(unix) && env::temp_dir().as_os_str().len() > 64;
    folder.prefix("preapply-").tempdir_in(if is_too_long { "/tmp".into() } else { env::temp_dir() })
}

/// Leads the provider's process group, and kills it when its own input closes. The kernel closes
/// that however we end, SIGKILL included.
#[cfg(unix)]
fn watchdog(home: &Path) -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", r#"read -r _; rm -rf -- "$1"; kill -s KILL 0"#, "preapply-watchdog"])
        .arg(home)
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greeting_names_a_known_protocol_on_this_machine() {
        let parsed = |line| Greeting::parse(line).map(|it| (it.protocol, it.endpoint));
        assert_eq!(parsed("1|5|unix|/a/b|grpc|\n"), Some((Protocol::Five, "unix:///a/b".into())));
        assert_eq!(
            parsed("1|6|tcp|127.0.0.1:1|grpc\r\n"),
            Some((Protocol::Six, "http://127.0.0.1:1".into()))
        );
        for line in ["", "1|4|unix|/a|grpc", "1|5|unix|/a|netrpc", "1|6|tcp|example.test:1|grpc"] {
            assert_eq!(parsed(line), None, "{line}");
        }
    }
}
