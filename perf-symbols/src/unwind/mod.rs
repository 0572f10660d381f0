//! How to get from the registers of a function to those of its caller.
//!
//! An [`UnwindTable`] has a [`Rule`] for each address of a binary. Applying it to [`Registers`]
//! and a [`StackCopy`] takes one step. Any architecture is unwound on any host.

mod architecture;
mod cfi;
mod exidx;
mod expression;
mod find;
mod jit;
mod patterns;
mod rule;
mod state;
mod table;

pub use architecture::Architecture;
pub use rule::{Rule, Stuck};
pub use state::{Registers, StackCopy};
pub use table::{NoRule, UnwindTable};
