//! Events, as perf's `-e` names them.
//!
//! ```
//! use perf_record::event::Catalog;
//!
//! let events = Catalog::running().parse("{task-clock,page-faults}:u")?;
//! assert_eq!(events[1].name, "page-faults");
//! assert!(events[1].follows);
//! # Ok::<(), perf_record::Error>(())
//! ```

mod branches;
mod catalog;
mod generic;
mod groups;
mod modifiers;
mod pmu;
mod resolve;
mod selector;
mod suggest;
mod syntax;
mod terms;
#[cfg(test)]
mod tests;
mod tracepoints;

pub use branches::parse_branch_filter;
pub use catalog::Catalog;
pub use generic::{Generic, Tool};
pub use pmu::{Alias, Pmu};
pub use selector::{CallGraph, Selector, Terms};
