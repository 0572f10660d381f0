//! What the tests and `cargo xtask fixtures` share, so that ferf and perf run in the same way.
//!
//! ```
//! let cases = testdata::cases();
//! assert!(cases.iter().all(|case| case.expected_path().starts_with(testdata::root())));
//! ```

mod case;
mod jitdump;
mod stage;

use std::path::Path;

pub use case::{Case, Standing, cases, rows, without_tip};
pub use jitdump::JitDumpFile;
pub use stage::Stage;

/// The process id in `jit.data`. It is near the kernel's limit, where no real process is likely
/// to have left a `/tmp/perf-PID.map`.
pub const JIT_PID: u32 = 4_190_001;

/// Whether a program is installed. The tests that need one are left out without it.
pub fn has_program(name: &str) -> bool {
    let mut program = std::process::Command::new(name);
    program.arg("--version").output().is_ok()
}

/// The `testdata` directory.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
