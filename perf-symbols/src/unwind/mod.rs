//! How to get from the registers of a function to those of its caller.
//!
//! An [`UnwindTable`] has a [`Rule`] for each address of a binary. Applying it to [`Registers`]
//! and a [`StackCopy`] takes one step. Any architecture is unwound on any host.
//!
//! ```
//! use perf_symbols::unwind::{Architecture, Registers, Rule, StackCopy};
//!
//! // DWARF's numbers for two of x86-64's registers.
//! let (rbp, rsp) = (6, 7);
//! let mut registers = Registers::new(Architecture::X86_64, 0x40_1234);
//! registers.set(rsp, 0x7000);
//! registers.set(rbp, 0x7008);
//! // A local variable, the caller's frame pointer, and the return address.
//! let words = [0, 0x7040, 0x40_5678].map(u64::to_le_bytes);
//! let stack = StackCopy::new(0x7000, words.as_flattened(), false);
//!
//! // With the binary at hand, `Loader::unwind_table` and `UnwindTable::rule` give its own rule.
//! Rule::frame_pointer(Architecture::X86_64).apply(&mut registers, &stack).unwrap();
//! assert_eq!((registers.pc(), registers.sp()), (0x40_5678, Some(0x7018)));
//! ```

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
