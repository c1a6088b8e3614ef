//! Release archives, named as the Action's `get-binary.sh` expects them.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::shell;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROGRAMS: [&str; 2] = ["preapply", "preapply-action"];
const LICENSES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Where to write [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Pack the binaries in this folder, and build nothing
    #[arg(long, value_name = "DIR")]
    binaries: Option<PathBuf>,
    /// The target to build for [default: this machine's]
    #[arg(long, value_name = "TUPLE")]
    target: Option<String>,
    /// Fail unless this is the tag under which the Action will look for this version
    #[arg(long)]
    tag: Option<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    if let Some(tag) = &arguments.tag {
        let expected = format!("v{VERSION}");
        ensure!(*tag == expected, "the tag is {tag}, but Cargo.toml asks for {expected}");
    }
    let target = arguments.target.clone().map_or_else(shell::host, Ok)?;
    let binaries = match &arguments.binaries {
        Some(folder) => folder.clone(),
        None => build(&target)?,
    };
    let staged = tempfile::tempdir()?;
    let programs = PROGRAMS.map(|name| format!("{name}{EXE_SUFFIX}"));
    let sources = programs.iter().map(|name| (binaries.join(name), name.as_str()));
    for (path, name) in sources.chain(LICENSES.map(|name| (shell::root().join(name), name))) {
        fs::copy(&path, staged.path().join(name))
            .with_context(|| format!("cannot copy {}", path.display()))?;
    }

    let name = format!("preapply-{VERSION}-{target}.tar.gz");
    // Bare names only: GNU tar takes `C:\...` for a host. macOS would add `._` files unless told.
    let mut tar = shell::command("tar", "-czf");
    tar.arg(&name).args(&programs).args(LICENSES);
    shell::run(tar.current_dir(staged.path()).env("COPYFILE_DISABLE", "1"))?;

    let archive = fs::read(staged.path().join(&name))?;
    let out = arguments.out.clone();
    let out = out.unwrap_or_else(|| shell::root().join("target/dist"));
    fs::create_dir_all(&out).with_context(|| format!("cannot create {}", out.display()))?;
    let checksum = format!("{:x}  {name}\n", Sha256::digest(&archive));
    fs::write(out.join(&name), archive)?;
    fs::write(out.join(format!("{name}.sha256")), checksum)?;
    println!("{}", out.join(name).display());
    Ok(())
}

/// On Linux, proves that each program runs, and needs no loader and no library of the system's.
fn build(target: &str) -> Result<PathBuf> {
    let folder = shell::build_release(&PROGRAMS, target)?;
    for name in PROGRAMS.iter().filter(|_| target.contains("-linux-")) {
        let program = folder.join(name);
        let headers = shell::read(shell::command("readelf", "--segments --dynamic").arg(&program))?;
        let is_static = !headers.contains("INTERP") && !headers.contains("NEEDED");
        ensure!(is_static, "{} is not linked statically", program.display());
        let version = shell::read(shell::command(&program, "--version").env_clear())?;
        eprintln!("{} is linked statically", version.trim());
    }
    Ok(folder)
}
