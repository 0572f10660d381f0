//! Names for the addresses in binaries, kernels and JIT code.
//!
//! A [`Loader`] finds the file with the symbols of a binary, checks its build id, and reads it
//! into a [`SymbolTable`] that names each address as Linux perf does. Names stay in the mapped
//! file, and are demangled only when asked for.
//!
//! As with any mapping, reading from a file that has since been cut short raises SIGBUS.
//! [`SymbolTable::changed_file`] tells whether one has been written over.
//!
//! ```
//! use std::os::unix::ffi::OsStrExt;
//! use perf_symbols::{Demangle, Loader, LoaderOptions};
//!
//! let program = std::env::current_exe()?;
//! let loader = Loader::new(LoaderOptions::default());
//! let binary = loader.binary(program.as_os_str().as_bytes(), None)?;
//!
//! let symbols = binary.symbols();
//! let main = symbols.iter().find(|symbol| symbol.raw_name() == b"main").unwrap();
//! // Binaries are addressed by file offset: address - mapping start + mapping offset.
//! let found = symbols.lookup(main.start + 1).unwrap();
//! assert_eq!(&*found.name(Demangle::Full), b"main");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archived;
mod binary;
mod code;
mod contents;
mod demangle;
mod elf;
mod excerpt;
mod jit;
mod jitdump;
mod kernel;
mod lines;
mod loader;
mod mapper;
mod miss;
mod pe;
mod private;
mod remote;
mod search;
mod table;
mod text;
pub mod unwind;

pub use binary::Binary;
pub use code::Code;
pub use demangle::{Demangle, demangle};
pub use excerpt::{Excerpt, Processor};
pub use jitdump::{JitDump, JitFunction, JitLine, JitPlacement};
pub use kernel::{Kernel, KernelQuery};
pub use lines::{LineTable, SourceFile, SourceFrame, SourceLine};
pub use loader::{Dialect, Loader, LoaderOptions};
pub use mapper::Mapper;
pub use miss::Miss;
pub use perf_buildid::BuildId;
pub use remote::Remote;
pub use table::{Binding, Symbol, SymbolKind, SymbolTable};
