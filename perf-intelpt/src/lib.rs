#![doc = include_str!("../README.md")]

mod block;
mod cache;
mod clock;
mod code;
mod config;
pub mod encode;
mod event;
mod flow;
pub mod packet;
mod path;
mod pebs;
mod sample;
pub mod split;
pub mod synth;
mod whole;

pub use code::{Code, Region, Space};
pub use config::{Config, Depth};
pub use event::{Detail, Error, Event, Flags, Kinds};
pub use flow::{Chunk, Decoder, LOOK_AHEAD, State, Stop};
pub use path::Path;
pub use pebs::{Group, Pebs};
pub use sample::{Branches, Period, Sampler, Sampling};
pub use whole::for_each_event;
