//! Events, as perf's `-e` names them.

mod selector;

pub use selector::{CallGraph, Selector, Terms};
