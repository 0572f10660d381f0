//! Python and Perl scripts with the handlers that `perf script -s` calls.
//!
//! A [`Script`] is an interpreter that runs a small driver, which loads the user's file and says
//! which handlers it has. [`Encoder`]s then make only the calls that have a handler, in a form
//! that the interpreter's own C code unpacks a batch at a time. Whatever is costly and seldom
//! wanted, such as a sample's source line, is not sent: the script asks for it.

mod calls;
mod catalog;
mod context;
mod events;
mod language;
mod overlay;
mod perl;
mod process;
mod python;
mod queries;
mod skeleton;
mod stack;

pub use calls::{Calls, Encoder, Reading, Ready};
pub use catalog::{Packaged, Phase};
pub use language::Language;
pub use overlay::Overlay;
pub use process::{Error, Launch, Script};
pub use skeleton::skeleton;
