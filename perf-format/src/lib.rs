//! Reads and writes Linux perf.data recordings.
