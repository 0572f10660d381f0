//! The installed scripts that are run by name, through their `NAME-record` and `NAME-report`.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context as _, ensure};
use perf_scripting::Installation;
use perf_scripting::script::{Overlay, Phase};
use tempfile::TempDir;

use super::{exit_as, signals};
use crate::context::Context;
use crate::script::extensions::ExtensionArgs;

/// perf takes this much of `record` or `report` for the whole word.
const SHORTEST_PREFIX: usize = 3;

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
    let status = if means("record") {
        wait(
            shell
                .command(find(name, Phase::Record)?)
                .args(all_cpus)
                .args(rest),
        )?
    } else if means("report") {
        wait(shell.command(find(name, Phase::Report)?).args(rest))?
    } else {
        let wrappers = [find(first, Phase::Record)?, find(first, Phase::Report)?];
        run_live(&shell, wrappers, first, args, installation)?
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

/// Records into the script. One whose name ends in `top` watches the whole machine.
fn run_live(
    shell: &Shell,
    [record, report]: [PathBuf; 2],
    name: &str,
    args: &ExtensionArgs,
    installation: &Installation,
) -> anyhow::Result<ExitStatus> {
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
    .context("cannot run /bin/sh")?;
    let stream = recorder
        .stdout
        .take()
        .context("the recorder has no output")?;
    let status = wait(
        shell
            .command(report)
            .args(own)
            .args(["-i", "-"])
            .stdin(stream),
    );
    recorder.wait()?;
    status
}

fn wait(command: &mut Command) -> anyhow::Result<ExitStatus> {
    let mut child = command.spawn().context("cannot run /bin/sh")?;
    // The command holds the end of the pipe that it was given, and would keep its writer waiting.
    command.stdin(Stdio::null());
    signals::pass_on(child.id(), None);
    let status = child.wait();
    signals::stop_passing();
    Ok(status?)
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
