//! What the commands that measure a running system share.

mod command;
mod control;
mod descriptors;
mod events;
mod signals;
mod target;

pub use command::hold;
pub use control::open_control;
pub use descriptors::{inherited, stdout_is_pipe};
pub use events::{EventArgs, attributes, restrict};
pub use signals::Signals;
pub use target::TargetArgs;
