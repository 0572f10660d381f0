//! The crate as its users meet it.

mod packets;
mod payloads;
mod round_trip;
