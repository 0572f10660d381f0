//! Counts and samples Linux perf events.

mod control;
mod counter;
pub mod cpus;
mod error;
pub mod event;
mod open;
pub mod record;
mod signals;
mod target;
mod workload;

pub use control::{Control, Request};
pub use counter::{Counter, Place, Reading};
pub use error::Error;
pub use open::{EventSet, Opened, Purpose, Refusal};
pub use signals::Signals;
pub use target::Target;
pub use workload::{Held, Workload};
