//! Running commands, and asserting on what they did.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// Only a hang takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(240);

/// A command that has ended.
#[derive(Clone, Debug)]
pub struct Run {
    /// The exit code; none if a signal killed it.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
    command: String,
}

/// A command in the background. Dropping it kills the process.
pub struct Running {
    child: Child,
    stdout: Capture,
    stderr: Capture,
    command: String,
}

/// Polls until `probe` gives a value. Panics if that takes minutes.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    poll(probe).unwrap_or_else(|| panic!("gave up waiting for {what}"))
}

impl Run {
    /// Runs a command to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        Running::start(command).finish()
    }

    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == Some(code), "expected exit code {code} from {self}");
        self
    }

    /// Asserts that either stream holds `text`, however its lines were wrapped.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.holds(text), "expected {text:?} from {self}");
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.holds(text), "did not expect {text:?} from {self}");
        self
    }

    /// Standard output, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        parsed.unwrap_or_else(|error| panic!("expected JSON ({error}) from {self}"))
    }

    fn holds(&self, text: &str) -> bool {
        let unwrapped = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        [&self.stdout, &self.stderr]
            .iter()
            .any(|stream| unwrapped(stream).contains(&unwrapped(text)))
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { code, stdout, stderr, command } = self;
        write!(f, "`{command}` (exit {code:?})\n--- stdout\n{stdout}\n--- stderr\n{stderr}")
    }
}

impl Running {
    /// Starts a command, capturing what it prints.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let spawned = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot start `{line}`: {error}"));
        let stdout = Capture::of(child.stdout.take().expect("it is piped"));
        let stderr = Capture::of(child.stderr.take().expect("it is piped"));
        Self { child, stdout, stderr, command: line }
    }

    /// Whether it is still running.
    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for `reached`, and asserts that the command did not end first.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut reached: impl FnMut() -> bool) {
        let ended = poll(|| (!self.is_running() || reached()).then_some(()));
        assert!(ended.is_some() && self.is_running(), "expected {what} during {}", self.so_far());
    }

    /// What it has printed so far, on both streams.
    pub fn printed(&self) -> String {
        self.stdout.text() + &self.stderr.text()
    }

    /// Writes to its standard input, which must be a pipe.
    pub fn type_in(&mut self, text: &str) {
        let input = self.child.stdin.as_mut().expect("it is piped");
        input.write_all(text.as_bytes()).expect("it is reading");
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).expect("the process is ours");
    }

    /// Waits for its end.
    #[track_caller]
    pub fn finish(mut self) -> Run {
        let ended = poll(|| {
            let drained = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
            (drained && !self.is_running()).then_some(())
        });
        assert!(ended.is_some(), "gave up waiting for {}", self.so_far());
        self.so_far()
    }

    fn so_far(&mut self) -> Run {
        Run {
            code: self.child.try_wait().ok().flatten().and_then(|status| status.code()),
            stdout: self.stdout.text(),
            stderr: self.stderr.text(),
            command: self.command.clone(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(found) = probe() {
            return Some(found);
        }
        thread::sleep(
            (began.elapsed() / 20).clamp(Duration::from_millis(2), Duration::from_millis(50)),
        );
    }
    None
}

/// Reads a pipe as it fills, so that a hung command can still be quoted.
struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let shared = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut chunk) {
                shared.lock().expect("no holder panics").extend(&chunk[..count]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().expect("no holder panics")).into_owned()
    }
}
