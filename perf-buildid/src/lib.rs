//! Build ids of binaries and kernels, and perf's build-id cache.
