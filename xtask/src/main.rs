//! Fixtures, snapshots and benchmarks for ferf.

fn main() {}
