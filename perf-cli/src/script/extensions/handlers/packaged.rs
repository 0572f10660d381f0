//! The installed scripts that are run by name, through their `NAME-record` and `NAME-report`.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context as _, ensure};
use perf_scripting::Installation;
use perf_scripting::script::{Overlay, Phase};
use tempfile::TempDir;

use super::exit_as;
use super::relay::Relay;
use crate::context::Context;
use crate::script::extensions::ExtensionArgs;

/// perf takes this much of `record` or `report` for the whole word.
const SHORTEST_PREFIX: usize = 3;
const NO_SHELL: &str = "cannot run /bin/sh";

pub fn list(installation: &Installation, context: &Context) -> anyhow::Result<()> {
    let scripts = installation.packaged();
    ensure!(
        !scripts.is_empty(),
        "{} has no scripts: install perf's, or name their directory in PERF_EXEC_PATH",
        installation.path().display()
    );
    let mut output = context.unpaged_output()?;
    writeln!(output, "List of available trace scripts:")?;
    for script in scripts {
        let usage = format!("{} {}", script.name, script.arguments);
        writeln!(output, "  {usage:36} {}", script.description)?;
    }
    Ok(output.finish()?)
}

/// Returns only if the words name no such script.
pub fn run_if_named(
    args: &ExtensionArgs,
    installation: &Installation,
    context: &Context,
) -> anyhow::Result<()> {
    let word = |index: usize| args.words.get(index).and_then(|word| word.to_str());
    let (first, name) = (word(0).unwrap_or_default(), word(1).unwrap_or_default());
    let means = |whole: &str| first.len() >= SHORTEST_PREFIX && whole.starts_with(first);
    let find = |name: &str, phase| {
        let problem = || format!("there is no script `{name}`: `ferf script -l` lists them");
        installation.wrapper(name, phase).with_context(problem)
    };
    if !means("record") && !means("report") && find(first, Phase::Report).is_err() {
        return Ok(());
    }
    refuse_flags(args)?;
    let (all_cpus, rest) = (
        args.all_cpus.then_some("-a"),
        args.words.get(2..).unwrap_or_default(),
    );
    if means("record") && find(name, Phase::Record).is_err() {
        let mut ferf = Command::new(env::current_exe()?);
        return Err(ferf
            .arg("record")
            .args(all_cpus)
            .args(&args.words[1..])
            .exec()
            .into());
    }
    let shell = Shell::new(installation, context).context("cannot make a temporary directory")?;
    let mut signals = Relay::new()?;
    let mut run = |command: &mut Command| signals.wait(command.spawn().context(NO_SHELL)?, None);
    let status = if means("record") {
        run(shell
            .command(find(name, Phase::Record)?)
            .args(all_cpus)
            .args(rest))?
    } else if means("report") {
        ensure!(all_cpus.is_none(), "-a is for recording, not for `report`");
        run(shell.command(find(name, Phase::Report)?).args(rest))?
    } else {
        let wrappers = [find(first, Phase::Record)?, find(first, Phase::Report)?];
        let (recorder, reporter) = start_live(&shell, wrappers, first, args, installation)?;
        signals.wait(reporter, Some(recorder))?
    };
    drop(shell);
    exit_as(status)
}

/// The shell scripts get only the words after the name, and perf drops any flag before it.
fn refuse_flags(args: &ExtensionArgs) -> anyhow::Result<()> {
    let before = env::args_os().rev().skip(args.words.len());
    let mut flags = before.take_while(|word| word != "script");
    ensure!(
        flags.all(|flag| flag == "-a" || flag == "--all-cpus" || flag == "--"),
        "the flags for a script that is run by name go after its name"
    );
    Ok(())
}

/// Starts the recorder, and the report that reads from it. One whose name ends in `top` watches the whole machine.
fn start_live(
    shell: &Shell,
    [record, report]: [PathBuf; 2],
    name: &str,
    args: &ExtensionArgs,
    installation: &Installation,
) -> anyhow::Result<(Child, Child)> {
    let (words, is_top) = (&args.words[1..], name.ends_with("top"));
    let script = installation
        .packaged()
        .into_iter()
        .find(|it| it.name == name);
    let script = script.context("the script has gone")?;
    let count = if is_top {
        words.len()
    } else {
        script.required_arguments()
    };
    let problem = || format!("`{name}` needs arguments: {}", script.arguments);
    let (own, recorded) = words.split_at_checked(count).with_context(problem)?;
    let mut recorder = (shell
        .command(record)
        .args((args.all_cpus || is_top).then_some("-a")))
    .args(["-q", "-o", "-"])
    .args(recorded)
    .stdout(Stdio::piped())
    .spawn()
    .context(NO_SHELL)?;
    let stream = recorder
        .stdout
        .take()
        .context("the recorder has no output")?;
    let mut reporter = shell.command(report);
    let reporter = reporter.args(own).args(["-i", "-"]).stdin(stream).spawn();
    Ok((recorder, reporter.context(NO_SHELL)?))
}

/// A shell in which `perf` is ferf.
struct Shell {
    overlay: Overlay,
    _programs: TempDir,
    path: OsString,
    release: &'static str,
}

impl Shell {
    fn new(installation: &Installation, context: &Context) -> anyhow::Result<Self> {
        let programs = tempfile::tempdir()?;
        symlink(env::current_exe()?, programs.path().join("perf"))?;
        let usual = env::var_os("PATH").unwrap_or("/usr/bin:/bin".into());
        let directories = [programs.path().into()]
            .into_iter()
            .chain(env::split_paths(&usual));
        Ok(Self {
            overlay: Overlay::new(installation)?,
            path: env::join_paths(directories)?,
            _programs: programs,
            release: context.compat.version,
        })
    }

    fn command(&self, wrapper: PathBuf) -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .arg(wrapper)
            .env("PATH", &self.path)
            .env("PERF_EXEC_PATH", self.overlay.path())
            .env("FERF_COMPAT", self.release);
        command
    }
}
