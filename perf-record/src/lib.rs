//! Counts and samples Linux perf events.
//!
//! An [`event::Catalog`] turns perf's event syntax into selectors. An [`EventSet`] opens them on a
//! [`Target`] for counting, and the [`record`] module samples them into a file.
//!
//! ```no_run
//! use perf_record::{EventSet, Purpose, Target, event::Catalog};
//!
//! let events = Catalog::running().parse("task-clock,page-faults")?;
//! let target = Target::threads(&[std::process::id() as i32])?;
//! let set = EventSet::open(events, &target, Purpose::Counting)?;
//! set.set_enabled(true, |_| true)?;
//! // The work to measure.
//! for opened in set.events() {
//!     for counter in &opened.counters {
//!         println!("{}: {}", opened.event.name, counter.read()?.value);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod control;
mod counter;
pub mod cpus;
mod error;
pub mod event;
mod machine;
mod open;
pub mod record;
mod target;
mod workload;

pub use control::{Control, Request};
pub use counter::{Counter, Place, Reading};
pub use error::Error;
pub use machine::describe_machine;
pub use open::{EventSet, Opened, Purpose, Refusal};
pub use target::Target;
pub use workload::{Held, Workload};
