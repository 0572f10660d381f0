//! Names for the addresses in binaries, kernels and JIT code.
