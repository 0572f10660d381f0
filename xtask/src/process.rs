//! Running other programs.

use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs a command whose output the user should see.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed: {status}");
    Ok(())
}

/// Runs a command and returns its output. Its messages are shown only if it fails.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let status = output.status;
    ensure!(status.success(), "{program} failed: {status}\n{messages}");
    Ok(output.stdout)
}

/// As [`output`], for text, without the blanks around it.
pub fn text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8(output(command)?)?.trim().into())
}

/// The target triple of this machine.
pub fn host() -> Result<String> {
    text(Command::new("rustc").arg("--print=host-tuple"))
}

/// git, in the root of the workspace.
pub fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(workspace());
    git
}

/// The root of the workspace.
pub fn workspace() -> &'static Path {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().expect("xtask is in the workspace")
}

/// The cargo that started this program, in the root of the workspace.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(workspace());
    cargo
}

/// The binary that the user named, or else a fresh release build.
pub fn ferf(named: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path::absolute(path)?);
    }
    let target = workspace().join("target");
    let arguments = "build --release --package perf-cli --target-dir".split(' ');
    run(cargo().args(arguments).arg(&target))?;
    Ok(target.join("release/ferf"))
}
