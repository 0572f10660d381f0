//! Converts a recording for pprof: `cargo run --example to_pprof -- perf.data profile.pb.gz`.

use std::fs::File;

use perf_analysis::stacks::{Options, Stacks};
use perf_format::Reader;
use perf_session::{Session, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output] = &words[..] else {
        return Err("usage: to_pprof RECORDING OUTPUT".into());
    };
    let session = Session::new(Reader::open(input)?, Settings::default());
    let (stacks, outcome) = Stacks::collect(session, &Options::default());
    perf_export::pprof::write(&stacks, &outcome.metadata, File::create(output)?)?;
    outcome.damage.map_or(Ok(()), |damage| Err(damage.into()))
}
