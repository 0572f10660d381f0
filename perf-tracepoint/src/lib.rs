#![doc = include_str!("../README.md")]

mod abi;
mod compat;
mod data;
mod error;
mod field;
mod filter;
mod format;
mod print;
mod ring;
mod tables;
mod tracefs;
mod value;

pub use abi::{Abi, Endian};
pub use compat::{Compat, Version};
pub use data::{BrokenFormat, TracingData};
pub use error::{Error, OutOfRecord};
pub use field::{Field, Kind, Storage};
pub use filter::Filter;
pub use format::Format;
pub use print::{Kernel, Printer, Table};
pub use ring::{EventHeader, PageHeader};
pub use tables::{CommandLines, Kallsyms, PrintkStrings};
pub use tracefs::Tracefs;
pub use value::{Array, CpuMask, Value};
