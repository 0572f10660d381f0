//! The options that every command which measures a running system has.

mod events;
mod target;

pub use events::{EventArgs, attributes};
pub use target::TargetArgs;
