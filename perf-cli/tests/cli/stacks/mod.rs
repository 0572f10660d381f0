//! Unwinding, mostly of the states in which `testdata/machines/crash.c` ended on each architecture.

mod crash;
mod damage;
mod ends;
mod linkers;
mod machines;
