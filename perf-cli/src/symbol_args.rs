//! The options that say where symbols come from and how they are spelled.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::bail;
use bstr::ByteSlice;
use perf_session::{ImageKind, Images};
use perf_symbols::{Demangle, Loader, LoaderOptions};

use crate::context::{Context, variable};
use crate::terminal;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SymbolArgs {
    /// Look for binaries under this directory; the layout is `hierarchy` or `flat`
    #[arg(long, value_name = "DIR[,LAYOUT]")]
    pub symfs: Option<OsString>,
    /// Take kernel symbols from this copy of /proc/kallsyms
    #[arg(long, value_name = "FILE")]
    pub kallsyms: Option<PathBuf>,
    /// Take kernel symbols from this vmlinux
    #[arg(short = 'k', long, value_name = "FILE")]
    pub vmlinux: Option<PathBuf>,
    /// Take symbols only from this file, which `ferf archive` made
    #[arg(long, value_name = "FILE", help_heading = crate::options::OWN)]
    pub archive: Option<PathBuf>,
    /// Demangle symbols (the default)
    #[arg(long)]
    pub demangle: Option<bool>,
    /// Demangle the kernel's symbols too
    #[arg(long)]
    pub demangle_kernel: bool,
    /// Set by the commands that have `--ignore-vmlinux`.
    #[arg(skip)]
    pub ignore_vmlinux: bool,
}

impl SymbolArgs {
    /// Where to look. Fails if a file that was named cannot be read.
    pub fn loader_options(&self, context: &Context) -> anyhow::Result<LoaderOptions> {
        let mut options = LoaderOptions::default();
        if let Some(symfs) = &self.symfs {
            let (directory, flat) = symfs_layout(symfs)?;
            (options.symfs, options.symfs_flat) = (Some(directory.into()), flat);
        }
        options.kallsyms = self.kallsyms.clone();
        options.vmlinux = self.vmlinux.clone();
        options.ignore_vmlinux = self.ignore_vmlinux;
        options.buildid_dir = context.buildid_dir.clone();
        options.demangle_kernel = self.demangle_kernel;
        options.dialect = context.compat.dialect;
        options.table_cache = cache_home().map(|home| home.join("ferf"));
        options.archive = self
            .archive
            .as_deref()
            .map(crate::archive::open)
            .transpose()?
            .map(Into::into);
        options.remote = crate::debuginfod::remote(context, None)?;
        Loader::new(options.clone()).check_explicit_files()?;
        Ok(options)
    }

    /// The directory of `--symfs`.
    pub fn root(&self) -> Option<&OsStr> {
        Some(symfs_layout(self.symfs.as_deref()?).ok()?.0)
    }

    /// Warns of each source of symbols that was named and turned out to be of no use.
    pub fn note_unusable(&self, images: &Images) {
        if let Some(directory) = self.root()
            && !directory.is_empty()
            && !Path::new(directory).is_dir()
        {
            let directory = directory.display();
            terminal::message(format_args!(
                "warning: --symfs {directory}: not a directory"
            ));
        }
        let option = match (&self.kallsyms, &self.vmlinux) {
            (Some(_), _) => "--kallsyms",
            (None, Some(_)) if !self.ignore_vmlinux => "--vmlinux",
            _ => return,
        };
        let mut kernels = images
            .iter()
            .filter(|(_, image)| image.kind() == ImageKind::Kernel);
        if let Some(miss) = kernels.find_map(|(id, _)| images.miss(id)) {
            terminal::message(format_args!(
                "warning: {option} gives no kernel symbols: {miss}"
            ));
        }
    }

    /// How to spell names, given whether the command has `-v`.
    pub fn style(&self, context: &Context, verbose: bool) -> Demangle {
        match self.demangle {
            Some(false) => Demangle::Off,
            _ if verbose || context.verbose > 0 => Demangle::Full,
            _ => context.compat.demangle,
        }
    }
}

/// The directory of `--symfs`, and whether its layout is flat.
fn symfs_layout(value: &OsStr) -> anyhow::Result<(&OsStr, bool)> {
    match value.as_bytes().rsplit_once_str(",") {
        Some((directory, b"flat")) => Ok((OsStr::from_bytes(directory), true)),
        Some((directory, b"hierarchy")) => Ok((OsStr::from_bytes(directory), false)),
        Some((_, layout)) if !Path::new(value).is_dir() => {
            let layout = layout.as_bstr();
            bail!("--symfs: the layout is `{layout}`, but must be `hierarchy` or `flat`")
        }
        _ => Ok((value, false)),
    }
}

/// The XDG specification has a relative XDG_CACHE_HOME ignored.
fn cache_home() -> Option<PathBuf> {
    let chosen = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = || variable("HOME").map(|home| Path::new(&home).join(".cache"));
    chosen.filter(|path| path.is_absolute()).or_else(usual)
}
