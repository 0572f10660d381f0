#![doc = include_str!("../README.md")]

pub mod dlfilter;
mod host;
mod installation;
mod places;
#[cfg(feature = "tracepoint")]
pub mod script;
mod values;

pub use host::{Host, Options, Wish};
pub use installation::Installation;
