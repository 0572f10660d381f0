//! `ferf buildid-cache`.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use bstr::ByteSlice;
use clap::{ArgAction, ArgGroup};
use perf_buildid::{BuildId, Cache, Entry, Part};
use perf_symbols::Remote;

use crate::buildid_list::missing;
use crate::context::Context;
use crate::input::InputArgs;
use crate::text::local_time;
use crate::{debuginfod, options, terminal};

/// The value of `--debuginfod` that stands for `DEBUGINFOD_URLS`.
const SYSTEM_SERVERS: &str = "system";
const CHANGES: [&str; 7] = [
    "add",
    "kcore",
    "remove",
    "purge",
    "purge_all",
    "missing",
    "update",
];

#[derive(Debug, clap::Args)]
#[command(group = ArgGroup::new("action").required(true).multiple(true).args(CHANGES).arg("list"))]
pub struct Args {
    /// Add these ELF or PE files
    #[arg(short, long, value_name = "FILE,...")]
    add: Option<OsString>,
    /// Save the kernel's code from this kcore, usually /proc/kcore
    #[arg(short, long, value_name = "FILE")]
    kcore: Option<PathBuf>,
    /// Remove the entries with the ids that these files have now
    #[arg(short, long, value_name = "FILE,...")]
    remove: Option<OsString>,
    /// Remove every version of these files
    #[arg(short, long, value_name = "FILE,...")]
    purge: Option<OsString>,
    /// Remove every entry
    #[arg(short = 'P', long)]
    purge_all: bool,
    /// List the entries whose originals are unchanged
    #[arg(short, long, conflicts_with_all = CHANGES)]
    list: bool,
    /// List the build ids of this recording that the cache lacks
    #[arg(short = 'M', long, value_name = "FILE")]
    missing: Option<OsString>,
    /// Read another user's recording; save a kcore that is already saved
    #[arg(short, long)]
    force: bool,
    /// Add these files in place of the entries with their ids
    #[arg(short, long, value_name = "FILE,...")]
    update: Option<OsString>,
    /// Fetch debug files for what is added, from these servers or those in DEBUGINFOD_URLS
    #[arg(long, value_name = "URLS", num_args = 0..=1, require_equals = true, default_missing_value = SYSTEM_SERVERS)]
    debuginfod: Option<String>,
    /// Say what is added and removed
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Look for files as this process sees them
    #[arg(long, value_name = "PID")]
    target_ns: Option<u32>,
    /// With --list, list every entry
    #[arg(long, requires = "list", help_heading = options::OWN)]
    all: bool,
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let cache = cache(context)?;
    if args.list {
        return list(context, &cache, args.all);
    }
    let servers = args
        .debuginfod
        .as_deref()
        .or(context.config.text("buildid-cache.debuginfod"));
    let urls = servers.map(|urls| Some(urls).filter(|urls| *urls != SYSTEM_SERVERS));
    let remote = urls
        .map(|urls| debuginfod::remote(context, urls))
        .transpose()?
        .flatten();
    let keeper = Keeper {
        cache: &cache,
        root: (args.target_ns.filter(|pid| *pid > 0)).map(|pid| format!("/proc/{pid}/root").into()),
        remote: remote.as_deref(),
        verbose: args.verbose > 0 || context.verbose > 0,
    };

    // As in perf, a failure does not keep the rest from being done.
    let mut results = Vec::new();
    results.extend(files(&args.add).map(|file| keeper.add(file, false)));
    results.extend(files(&args.remove).map(|file| keeper.remove(file)));
    results.extend(files(&args.purge).map(|file| keeper.purge(file)));
    results.extend(args.purge_all.then(|| keeper.purge_all()));
    results.extend(args.missing.map(|path| {
        let input = InputArgs {
            input: Some(path),
            force: args.force,
            ..InputArgs::default()
        };
        missing::print(context, &input, &cache)
    }));
    results.extend(files(&args.update).map(|file| keeper.add(file, true)));
    results.extend(args.kcore.map(|kcore| keeper.add_kcore(&kcore, args.force)));

    let mut errors: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    let last = errors.pop();
    for error in errors {
        terminal::message(format_args!("{error:#}"));
    }
    last.map_or(Ok(()), Err)
}

/// The cache that the options and the configuration name.
pub fn cache(context: &Context) -> anyhow::Result<Cache> {
    let root = context.buildid_dir.clone();
    Ok(Cache::new(root.context(
        "there is no build-id cache: set HOME, or give --buildid-dir",
    )?))
}

/// perf takes them in order of name.
fn files(list: &Option<OsString>) -> impl Iterator<Item = &Path> {
    let names = list.iter().flat_map(|list| list.as_bytes().split_str(","));
    let names: BTreeSet<&[u8]> = names.filter(|name| !name.is_empty()).collect();
    names
        .into_iter()
        .map(|name| Path::new(OsStr::from_bytes(name)))
}

fn list(context: &Context, cache: &Cache, all: bool) -> anyhow::Result<()> {
    let is_current = |entry: &Entry| {
        let now = match entry.name.to_str() {
            Some("[kernel.kallsyms]") => perf_buildid::of_running_kernel(),
            _ if entry.name.is_absolute() => perf_buildid::of_file(&entry.name).ok().flatten(),
            _ => None,
        };
        now.is_some_and(|now| now.matches(&entry.id))
    };
    let mut out = context.output()?;
    for entry in cache
        .list()?
        .iter()
        .filter(|entry| all || is_current(entry))
    {
        write!(out, "{} ", entry.id)?;
        out.write_all(&[entry.name.as_os_str().as_bytes(), b"\n"].concat())?;
    }
    Ok(out.finish()?)
}

struct Keeper<'a> {
    cache: &'a Cache,
    /// The root directory of the `--target-ns` process.
    root: Option<PathBuf>,
    remote: Option<&'a dyn Remote>,
    verbose: bool,
}

impl Keeper<'_> {
    /// The root of the tree that holds a file, its real name there, and its id.
    fn identify(&self, file: &Path) -> anyhow::Result<(&Path, PathBuf, BuildId)> {
        let (root, name) = match &self.root {
            Some(root) => (root.as_path(), real_name_under(root, file)),
            None => (Path::new("/"), fs::canonicalize(file)),
        };
        let name = name.with_context(|| file.display().to_string())?;
        let Some(id) = perf_buildid::of_file(&root.join(name.strip_prefix("/")?))? else {
            bail!("{}: this binary has no build id", file.display());
        };
        Ok((root, name, id))
    }

    fn add(&self, file: &Path, replace: bool) -> anyhow::Result<()> {
        let (root, name, id) = self.identify(file)?;
        match replace {
            true => self.cache.update(root, &name, &id)?,
            false => self.cache.add_from(root, &name, &id)?,
        };
        let remote = self.remote.filter(|_| self.cache.debug(&id).is_none());
        if let Some(path) = remote.and_then(|remote| remote.fetch(&id, Part::Debug)) {
            let debug = fs::File::open(&path).with_context(|| path.display().to_string())?;
            self.cache.store(&name, &id, Part::Debug, debug)?;
        }
        self.say(if replace { "Updating" } else { "Adding" }, &id, file);
        Ok(())
    }

    fn remove(&self, file: &Path) -> anyhow::Result<()> {
        let (_, _, id) = self.identify(file)?;
        if self.cache.remove(&id)? {
            self.say("Removing", &id, file);
        }
        Ok(())
    }

    fn purge(&self, file: &Path) -> anyhow::Result<()> {
        let name = self
            .root
            .as_ref()
            .and_then(|root| real_name_under(root, file).ok());
        for id in self.cache.purge(name.as_deref().unwrap_or(file))? {
            self.say("Removing", &id, file);
        }
        Ok(())
    }

    fn purge_all(&self) -> anyhow::Result<()> {
        for entry in self.cache.list()? {
            self.cache.remove(&entry.id)?;
            self.say("Removing", &entry.id, &entry.name);
        }
        Ok(())
    }

    fn add_kcore(&self, kcore: &Path, force: bool) -> anyhow::Result<()> {
        let now = local_time(jiff::Timestamp::now(), "%Y%m%d%H%M%S%2f");
        let directory = self.cache.add_kcore(kcore, &now, force)?;
        if self.verbose {
            terminal::message(format_args!("kcore is in {}", directory.display()));
        }
        Ok(())
    }

    /// Scripts read the id from this line, so it is perf's.
    fn say(&self, action: &str, id: &BuildId, file: &Path) {
        if self.verbose {
            let file = file.as_os_str().as_bytes().escape_bytes();
            let _ = writeln!(std::io::stderr(), "{action} {id} {file}: Ok");
        }
    }
}

/// `file` with its links followed as a process whose root is `root` would follow them.
fn real_name_under(root: &Path, file: &Path) -> std::io::Result<PathBuf> {
    use rustix::fs::{Mode, OFlags, ResolveFlags};
    use std::os::fd::AsRawFd;

    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let root = rustix::fs::open(root, flags, Mode::empty())?;
    let file = std::path::absolute(file)?;
    let file = rustix::fs::openat2(&root, file, flags, Mode::empty(), ResolveFlags::IN_ROOT)?;
    let name =
        |fd: &rustix::fd::OwnedFd| fs::read_link(format!("/proc/self/fd/{}", fd.as_raw_fd()));
    // The root has a name other than `/` if the process is in a chroot.
    let (root, file) = (name(&root)?, name(&file)?);
    Ok(Path::new("/").join(file.strip_prefix(root).unwrap_or(&file)))
}
