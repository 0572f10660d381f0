//! Threads, address spaces and resolved samples of a perf.data recording.
