//! The source and disassembly of sampled functions, with the samples of each instruction.
//!
//! [`Counter`]s count a session's samples by address, and are joined into [`Hits`]. An
//! [`Annotator`] makes the [`Listing`] of a [`Function`], whose instructions the hits are then
//! spread over.
//!
//! ```
//! use perf_annotate::{Annotator, Hits, Options};
//! use perf_format::Reader;
//! use perf_session::{Session, Settings};
//!
//! let mut settings = Settings::default();
//! # let recording = testdata::root().join("demo.data");
//! # settings.symbols.symfs = Some(testdata::root().join("symfs"));
//! let (hits, outcome) = Hits::collect(Session::new(Reader::open(&recording)?, settings));
//! let (hottest, all) = hits.functions(0)[0];
//! let listing = Annotator::new(outcome.images, Options::default()).listing(hottest)?;
//! let counts = hits.spread(&listing, 0);
//! for (instruction, count) in listing.instructions.iter().zip(&counts) {
//!     println!("{:5} {:x}: {}", count.samples, instruction.address, instruction.text);
//! }
//! assert_eq!(counts.iter().map(|count| count.samples).sum::<u64>(), all.samples);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotator;
mod disassemble;
mod error;
mod hits;
mod listing;
mod source;

/// The crate whose byte strings hold the text of a [`Listing`].
pub use bstr;

pub use annotator::{Annotator, Options};
pub use disassemble::{Disassembler, Objdump};
pub use error::Error;
pub use hits::{Count, Counter, Hits};
pub use listing::{Flow, Function, Instruction, Listing, Reference, SourceText};
