//! Names for the addresses in binaries, kernels and JIT code.

mod demangle;

pub use demangle::{Demangle, demangle};
