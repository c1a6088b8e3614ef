//! Each way to build preapply outside this checkout gives a program that works.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use preapply_tests::{Run, Sandbox, binary, repository};

use crate::action::get_binary::{chosen, get_binary, published_at, release_server};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The workspace's profile, which a package does not carry. With it, compiled dependencies fit.
const PROFILE: &str = r#"
[profile.dev]
debug = "line-tables-only"
[profile.dev.package."*"]
debug = false
"#;

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn from_packages() {
    let sandbox = Sandbox::new().unwrap();
    // The install below is what builds them.
    let mut package = cargo(&sandbox, "package --workspace --locked --allow-dirty --no-verify");
    let scratch = sandbox.dir().join("target");
    succeed(package.current_dir(repository()).env("CARGO_BUILD_BUILD_DIR", scratch));
    let folders = fs::read_dir(repository().join("crates")).unwrap();
    let mut names =
        Vec::from_iter(folders.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.retain(|name| name != "preapply-action");
    for name in &names {
        let archive = format!("target/package/{name}-{VERSION}.crate");
        succeed(tool(&sandbox, "tar").args(["-xzf", &archive]));
    }

    // Patches stand in for the registry. They change the lock file, but no version in it.
    let libraries = names.iter().filter(|name| *name != "preapply");
    let patches = libraries.map(|name| format!("{name}.path = \"{name}-{VERSION}\"\n"));
    let patches: String = patches.collect();
    sandbox.write(".cargo/config.toml", format!("[patch.crates-io]\n{patches}{PROFILE}"));
    let unpacked = sandbox.dir().join(format!("preapply-{VERSION}"));
    succeed(cargo(&sandbox, "update --workspace").current_dir(&unpacked));
    runs_the_demo(&install(&sandbox, &["--path", unpacked.to_str().unwrap()]));
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn from_git() {
    let sandbox = Sandbox::new().unwrap();
    // A copy, so that uncommitted work counts. Cargo keeps a clone of each URL, so this one is fixed.
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("preapply.git");
    let _ = fs::remove_dir_all(&copy);
    let git = |args: &str| {
        let mut git = tool(&sandbox, "git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_DIR", &copy).current_dir(repository());
        succeed(git.args(args.split(' ')));
    };
    git("init --bare");
    git("--work-tree=. add --all");
    git("--work-tree=. -c user.name=lab -c user.email= commit --message=copy");
    runs_the_demo(&install(
        &sandbox,
        &["--git", &format!("file://{}", copy.display()), "preapply"],
    ));
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn the_action_builds_itself_once_where_there_is_no_release() {
    let sandbox = Sandbox::new().unwrap();
    let server = release_server(sandbox.dir());
    let run = || {
        let mut command = get_binary(&sandbox);
        let script: Vec<_> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
        let inherited = build_environment(&sandbox).into_iter();
        command.envs(inherited.filter(|(name, _)| name == "PATH" || !script.contains(name)));
        command.envs(published_at(&sandbox, &server)).env("no_proxy", "127.0.0.1");
        succeed(command.env("PREAPPLY_BUILD_PROFILE", "dev"))
    };
    assert!(run().contains("from source"));
    let built = chosen(&sandbox).unwrap();
    Run::of(sandbox.command(&built).arg("--version")).exits(0).says(VERSION);

    assert!(run().contains("cached"));
    assert_eq!(chosen(&sandbox), Some(built));
}

fn install(sandbox: &Sandbox, source: &[&str]) -> PathBuf {
    succeed(cargo(sandbox, "install --locked --debug --root installed").args(source));
    sandbox.dir().join("installed/bin/preapply")
}

/// The demo works in a temporary folder, and fails if any step ends otherwise than it says.
#[track_caller]
fn runs_the_demo(program: &Path) {
    let shown = succeed(Command::new(binary("xtask")).args(["demo", "--binary"]).arg(program));
    assert!(shown.contains("repaired[already-exists]"), "{shown}");
    assert!(shown.contains("0 added, 1 changed, 0 destroyed"), "{shown}");
}

fn cargo(sandbox: &Sandbox, args: &str) -> Command {
    let mut cargo = tool(sandbox, env!("CARGO"));
    cargo.args(args.split(' '));
    cargo
}

fn tool(sandbox: &Sandbox, program: &str) -> Command {
    let mut command = sandbox.command(program);
    command.envs(build_environment(sandbox));
    command
}

/// The user's own, so that Cargo finds its registry. It shares the workspace's compiled
/// dependencies, but puts programs elsewhere: other tests are running the workspace's.
fn build_environment(sandbox: &Sandbox) -> Vec<(OsString, OsString)> {
    // Or every other test would wait for Cargo's lock to get its binaries.
    binary("preapply");
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    let inherited = env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(is_ours));
    let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    inherited
        .chain([("CARGO_BUILD_BUILD_DIR".into(), shared.into())])
        .chain([("CARGO_TARGET_DIR".into(), sandbox.dir().join("target").into())])
        .collect()
}

/// Like [`Run::of`], but with no deadline, which a cold build could outlast. Gives standard output.
#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let args: Vec<_> = command.get_args().collect();
    assert!(output.status.success(), "{args:?} failed:\n{stdout}\n{stderr}");
    stdout.into_owned()
}
