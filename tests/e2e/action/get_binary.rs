//! Where the Action's binary comes from. `install` has the build from source.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use preapply_tests::{Run, Sandbox, binary, repository};

use crate::support::Stub;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn a_given_binary_must_be_executable() {
    let sandbox = Sandbox::new().unwrap();
    let given = |path| Run::of(get_binary(&sandbox).env("PREAPPLY_BINARY", path));
    sandbox.write("notes", "");
    given("notes").exits(1).says("::error").says("executable");
    assert_eq!(chosen(&sandbox), None);

    let program = sandbox.script("my tools/program", "");
    given("my tools/program").exits(0);
    assert_eq!(chosen(&sandbox), Some(program));
}

#[test]
fn a_release_is_used_only_if_it_matches_its_checksum() {
    let sandbox = Sandbox::new().unwrap();
    // Scripts stand in for the binaries, whose debug builds take a minute to compress.
    let [_, built] = ["preapply", "preapply-action"]
        .map(|name| sandbox.script(format!("built/{name}"), &format!("echo {name} {VERSION}")));
    let assets = sandbox.dir().join("assets");
    let mut dist = Command::new(binary("xtask"));
    dist.arg("dist").arg("--binaries").arg(built.parent().unwrap()).arg("--out").arg(&assets);
    let musl = format!("{}-unknown-linux-musl", std::env::consts::ARCH);
    Run::of(&mut dist).exits(0);
    let server = release_server(&assets);
    let download = || Run::of(get_binary(&sandbox).envs(published_at(&sandbox, &server)));

    download().exits(0).says(&format!("preapply-action {VERSION}"));
    let downloaded = chosen(&sandbox).unwrap();
    assert!(downloaded != built && fs::read(downloaded).unwrap() == fs::read(built).unwrap());

    // The one for musl is preferred. It still unpacks, so only the checksum can tell.
    let archive = PathBuf::from(Run::of(dist.args(["--target", &musl])).exits(0).stdout.trim());
    fs::write(&archive, [fs::read(&archive).unwrap(), vec![0]].concat()).unwrap();
    download().exits(1).says("does not match its checksum");
    assert_eq!(chosen(&sandbox), None);
}

#[test]
fn with_no_release_and_no_cargo_it_says_what_to_do() {
    let sandbox = Sandbox::new().unwrap();
    let server = release_server(sandbox.dir());
    // The system's own folders may hold a cargo.
    let tools = "curl cut find mktemp sed sort uname sha256sum shasum";
    let link = format!("mkdir bin; for tool in {tools}; do ln -s $(command -v $tool) bin; done; :");
    Run::of(sandbox.command("sh").args(["-c", &link]).env("PATH", SYSTEM_PATH)).exits(0);
    let mut command = get_binary(&sandbox);
    command.envs(published_at(&sandbox, &server)).env("PATH", sandbox.dir().join("bin"));
    Run::of(&mut command).exits(1).says("could not be downloaded").says("Install Rust");
}

const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// The script, as the first step of `action.yml` runs it.
pub(crate) fn get_binary(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command("/bin/bash");
    command
        .arg(repository().join("crates/preapply-action/get-binary.sh"))
        .env("PATH", SYSTEM_PATH)
        .env("PREAPPLY_SOURCE", repository())
        .env("RUNNER_TEMP", sandbox.dir())
        .env("RUNNER_TOOL_CACHE", sandbox.dir().join("tools"))
        .env("GITHUB_OUTPUT", sandbox.write("output", ""));
    command
}

/// The `path` output of the last run.
pub(crate) fn chosen(sandbox: &Sandbox) -> Option<PathBuf> {
    let output = fs::read_to_string(sandbox.dir().join("output")).unwrap();
    Some(output.strip_prefix("path=")?.trim_end().into())
}

/// Serves the files of a folder as the assets of this version's release.
pub(crate) fn release_server(assets: &Path) -> Stub {
    let assets = assets.to_owned();
    Stub::start(move |exchange| {
        let release = format!("/team/preapply/releases/download/v{VERSION}/");
        match exchange.path.strip_prefix(&release).and_then(|name| fs::read(assets.join(name)).ok())
        {
            Some(bytes) => exchange.reply(200, bytes),
            None => exchange.reply(404, ""),
        }
    })
}

/// The variables of a step that uses `team/preapply@v1`, inside another composite action.
pub(crate) fn published_at(sandbox: &Sandbox, server: &Stub) -> [(&'static str, String); 3] {
    let source = sandbox.dir().join("_actions/team/preapply/v1");
    if !source.exists() {
        fs::create_dir_all(source.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(repository(), &source).unwrap();
    }
    [
        ("GITHUB_SERVER_URL", server.url()),
        ("PREAPPLY_SOURCE", source.display().to_string()),
        ("GITHUB_ACTION_REPOSITORY", "team/outer".into()),
    ]
}
