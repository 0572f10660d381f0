//! Prints the sampled instructions of a recording's hottest function.
//!
//! `cargo run --example instructions -- perf.data [SYMFS]`

use perf_annotate::{Annotator, Hits, Options};
use perf_format::Reader;
use perf_session::{Session, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().ok_or("usage: instructions FILE [SYMFS]")?;
    let mut settings = Settings::default();
    settings.symbols.symfs = arguments.next().map(Into::into);
    let reader = Reader::open(std::path::Path::new(&path))?;
    let (hits, outcome) = Hits::collect(Session::new(reader, settings));
    let &(function, all) = hits.functions(0).first().ok_or("no function has samples")?;
    let listing = Annotator::new(outcome.images, Options::default()).listing(function)?;
    println!("{:?} has {} samples", listing.name, all.samples);
    for (instruction, count) in listing.instructions.iter().zip(hits.spread(&listing, 0)) {
        if count.samples > 0 {
            let (address, text) = (instruction.address, &instruction.text);
            println!("{:8} {address:x}: {text:?}", count.samples);
        }
    }
    Ok(())
}
