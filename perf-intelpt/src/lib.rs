#![doc = include_str!("../README.md")]

pub mod packet;
pub mod synth;
