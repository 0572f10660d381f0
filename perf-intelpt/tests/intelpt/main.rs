//! The crate as its users meet it.

mod long_traces;
mod packets;
mod payloads;
mod round_trip;
mod times;
