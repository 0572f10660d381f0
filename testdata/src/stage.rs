//! A directory in which commands give the same output on any machine.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use tempfile::{NamedTempFile, TempDir};

use crate::{JIT_PID, root};

/// `--header` prints a recording's modification time, which git does not keep.
const MODIFIED: Duration = Duration::from_secs(1_700_000_000);

/// A temporary working and home directory, with `symfs`, `kallsyms`, `scripts` and copies of
/// recordings.
pub struct Stage(TempDir);

impl Stage {
    /// Makes a stage that holds the named recordings.
    pub fn new(recordings: &[&str]) -> io::Result<Self> {
        let stage = Self(TempDir::new()?);
        for name in ["symfs", "kallsyms", "scripts"] {
            symlink(root().join(name), stage.path(name))?;
        }
        for &name in recordings {
            copy(&root().join(name), &stage.path(name))?;
        }
        if recordings.contains(&"jit.data") {
            install_jit_map()?;
        }
        Ok(stage)
    }

    /// Compiles the tests' dlfilter to `filter.so`.
    pub fn build_filter(&self) -> io::Result<()> {
        let arguments = ["-shared", "-fPIC", "-o", "filter.so", "scripts/filter.c"];
        match self.command("cc").args(arguments).status()? {
            status if status.success() => Ok(()),
            status => Err(io::Error::other(format!("cc: {status}"))),
        }
    }

    /// Replaces the link to `symfs` with a copy that may be changed.
    pub fn copy_symfs(&self) -> io::Result<()> {
        fs::remove_file(self.path("symfs"))?;
        copy(&root().join("symfs"), &self.path("symfs"))
    }

    /// The path of a file on the stage.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command that runs on the stage, with none of the caller's environment but `PATH`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.0.path())
            .env("PERF_CONFIG_NOSYSTEM", "1")
            .env("TZ", "UTC")
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        command
    }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))?;
        }
    } else {
        fs::copy(from, to)?;
    }
    File::open(to)?.set_modified(SystemTime::UNIX_EPOCH + MODIFIED)
}

/// JIT maps are looked for in `/tmp` whatever the symfs, so this one cannot be on the stage.
fn install_jit_map() -> io::Result<()> {
    let map = include_bytes!("../programs/jit.map");
    let path = format!("/tmp/perf-{JIT_PID}.map");
    if fs::read(&path).is_ok_and(|found| found == map) {
        return Ok(());
    }
    let mut file = NamedTempFile::new_in("/tmp")?;
    file.write_all(map)?;
    // Another user's tests cannot replace the file, so they must be able to read it.
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644))?;
    file.persist(path)?;
    Ok(())
}
