//! The loader, on files built here. Names are real perf's for the same files unless a test says
//! that perf is wrong.

mod choice;
mod damage;
mod image;
mod jit;
mod jitdump;
mod kernel;
mod lines;
mod linked;
mod search;
mod stubs;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use perf_symbols::{Binary, BuildId, Demangle, Dialect, Loader, LoaderOptions, Miss, SymbolTable};

/// A scratch directory that stands for `/`.
struct Root(tempfile::TempDir);

impl Root {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name.trim_start_matches('/'))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    fn loader(&self) -> Loader {
        loader(|options| options.symfs = Some(self.path("")))
    }
}

fn loader(adjust: impl FnOnce(&mut LoaderOptions)) -> Loader {
    let mut options = LoaderOptions::default();
    adjust(&mut options);
    Loader::new(options)
}

fn load(image: &[u8], dialect: Dialect) -> Result<Binary, Miss> {
    let root = Root::new();
    let path = root.write("program", image);
    loader(|options| options.dialect = dialect).binary(bytes(&path), None)
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn id(byte: u8) -> BuildId {
    BuildId::new(&[byte; 20]).unwrap()
}

/// What each address is called, or `?`, with spaces between.
fn names(table: &SymbolTable, addresses: impl IntoIterator<Item = u64>) -> String {
    let name = |address| match table.lookup(address) {
        Some(symbol) => String::from_utf8_lossy(&symbol.name(Demangle::Full)).into_owned(),
        None => "?".into(),
    };
    addresses
        .into_iter()
        .map(name)
        .collect::<Vec<_>>()
        .join(" ")
}
