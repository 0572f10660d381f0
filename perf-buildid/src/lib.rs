//! Build ids of binaries and kernels, perf's build-id cache, archives and debuginfod.
//!
//! A build id is a hash that the linker stores in a binary. A recording keeps the id of every
//! binary that it sampled, so a reader can tell whether a file is the one that ran.
//!
//! ```
//! use perf_buildid::Cache;
//!
//! let program = std::env::current_exe()?;
//! if let Some(id) = perf_buildid::of_file(&program)? {
//!     let copy = Cache::new("/home/me/.debug".into()).elf(&id);
//!     println!("{id}, cached at {copy:?}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod archive;
mod cache;
#[cfg(feature = "debuginfod")]
pub mod debuginfod;
mod file;
mod id;
mod modules;
mod notes;
mod pe;
mod running;

pub use cache::{Cache, CacheError, Entry, Part};
pub use file::{Error, of_file, open_regular};
pub use id::BuildId;
pub use modules::{LoadedModule, loaded_modules, module_address};
pub use notes::from_elf;
pub use pe::from_pe;
pub use running::{of_loaded_module, of_running_kernel, of_running_vdso, running_vdso};
