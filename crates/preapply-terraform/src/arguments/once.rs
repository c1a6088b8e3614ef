//! Files that can be read only once, such as `<(sops -d prod.tfvars)`. Terraform runs many times,
//! and would find them empty from the second time on.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::thread;
use std::time::Duration;

use tokio::sync::oneshot;

use super::PlanArgs;
use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::layout;
use crate::scratch::Scratch;

const NAMES_FILE: &[&str] = &["var-file", "target-file", "exclude-file"];
const MAX_MIB: u64 = 64;
/// The writer may be waiting for a passphrase.
const MAX_MINUTES: u64 = 10;

impl PlanArgs {
    /// Reads each such file now, and has the flag name a private copy.
    pub(crate) async fn keep_files(
        &mut self,
        dir: &Path,
        scratch: &Scratch,
        interrupt: &Interrupt,
    ) -> Result<(), Error> {
        refuse_automatic_pipes(dir)?;
        for flag in self.0.iter_mut().filter(|flag| NAMES_FILE.contains(&&*flag.name)) {
            let path = dir.join(flag.value());
            if is_read_once(&path) {
                // The end of the name tells Terraform whether it is JSON.
                let name = path.file_name().unwrap_or(flag.name.as_ref());
                let copy = scratch.keep(name.as_ref(), &read(&path, interrupt).await?)?;
                flag.words = vec![format!("-{}={}", flag.name, copy.display())];
            }
        }
        Ok(())
    }
}

fn is_read_once(path: &Path) -> bool {
    let is_stream = |found: fs::Metadata| {
        !found.is_dir() && (!found.is_file() || layout::names_descriptor(path))
    };
    fs::metadata(path).is_ok_and(is_stream)
}

/// No flag keeps Terraform from opening these, so no copy can take their place.
fn refuse_automatic_pipes(dir: &Path) -> Result<(), Error> {
    for entry in fs::read_dir(dir).map_err(Error::io("read", dir))?.flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let stem = name.strip_suffix(".json").unwrap_or(&name);
        if (stem == "terraform.tfvars" || stem.ends_with(".auto.tfvars"))
            && is_read_once(&path)
            && !fs::read_link(&path).is_ok_and(|target| target == Path::new("/dev/null"))
        {
            return Err(Error::Setup(format!(
                "{name} can be read only once, and preapply runs Terraform several times; give it \
                 a name that Terraform does not load by itself, and pass it with `-- -var-file=NAME`"
            )));
        }
    }
    Ok(())
}

async fn read(path: &Path, interrupt: &Interrupt) -> Result<Vec<u8>, Error> {
    tracing::info!("reading {}", path.display());
    let (sender, receiver) = oneshot::channel();
    let source = path.to_owned();
    // Opening a pipe cannot be cancelled, and the runtime would wait for a thread of its own.
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = File::open(source)
            .and_then(|file| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    let refuse = |why| Error::Setup(format!("{} {why}; check what writes to it", path.display()));
    let bytes = tokio::select! {
        read = receiver => read.map_err(io::Error::other).flatten().map_err(Error::io("read", path))?,
        () = interrupt.triggered() => return Err(Error::Interrupted),
        () = tokio::time::sleep(Duration::from_mins(MAX_MINUTES)) => {
            return Err(refuse(format!("did not end within {MAX_MINUTES} minutes")));
        }
    };
    if bytes.len() as u64 > MAX_MIB << 20 {
        return Err(refuse(format!("is larger than the limit of {MAX_MIB} MiB")));
    }
    Ok(bytes)
}
