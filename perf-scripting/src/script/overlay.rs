//! The directory that scripts know as `PERF_EXEC_PATH`.

use std::collections::BTreeSet;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::Language;
use crate::Installation;
use crate::installation::entries;

const PYTHON_MODULES: &str = "scripts/python/Perf-Trace-Util/lib/Perf/Trace";
const PERL_MODULES: &str = "scripts/perl/Perf-Trace-Util/lib/Perf/Trace";
const PYTHON_DRIVER: &str = "ferf/python";
const PERL_DRIVER: &str = "ferf/perl";

macro_rules! embedded {
    ($($directory:ident $language:literal $name:literal,)*) => {
        [$(($directory, $name, include_str!(concat!("../../runtime/", $language, "/", $name)))),*]
    };
}

const FILES: &[(&str, &str, &str)] = &embedded![
    PYTHON_DRIVER "python" "driver.py",
    PYTHON_DRIVER "python" "_ferf.py",
    PYTHON_DRIVER "python" "perf_trace_context.py",
    PYTHON_MODULES "python" "Core.py",
    PYTHON_MODULES "python" "Util.py",
    PYTHON_MODULES "python" "EventClass.py",
    PERL_DRIVER "perl" "driver.pl",
    PERL_MODULES "perl" "Context.pm",
    PERL_MODULES "perl" "Core.pm",
    PERL_MODULES "perl" "Util.pm",
];

/// A temporary directory with this crate's helper modules where perf has its own, and a link to
/// everything else in an installation.
#[derive(Debug)]
pub struct Overlay(TempDir);

impl Overlay {
    /// Makes one, which only this user can enter.
    pub fn new(installation: &Installation) -> io::Result<Self> {
        let root = (tempfile::Builder::new().prefix("ferf-script-"))
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()?;
        let mut made = BTreeSet::new();
        for (directory, name, text) in FILES {
            fs::create_dir_all(root.path().join(directory))?;
            fs::write(root.path().join(directory).join(name), text)?;
            made.extend(Path::new(directory).ancestors());
        }
        let installed = path::absolute(installation.path())?;
        for directory in made {
            for entry in entries(&installed.join(directory)) {
                let name = entry.file_name().unwrap_or_default();
                let link = root.path().join(directory).join(name);
                if name != "__pycache__" && !link.exists() {
                    symlink(&entry, link)?;
                }
            }
        }
        Ok(Self(root))
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn driver(&self, language: Language) -> PathBuf {
        match language {
            Language::Perl => self.path().join(PERL_DRIVER).join("driver.pl"),
            Language::Python => self.path().join(PYTHON_DRIVER).join("driver.py"),
        }
    }
}
