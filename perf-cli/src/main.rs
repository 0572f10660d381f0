//! ferf: Linux perf's data toolchain, rebuilt in Rust.

fn main() {}
