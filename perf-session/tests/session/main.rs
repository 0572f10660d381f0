//! The crate as its users meet it.

mod embedded;
mod timeline;
mod traces;
