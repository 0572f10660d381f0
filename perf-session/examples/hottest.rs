//! Lists the ten functions with the most samples:
//! `cargo run --example hottest -- testdata/demo.data testdata/symfs`.

use std::collections::BTreeMap;
use std::sync::Arc;

use perf_format::Reader;
use perf_session::{Resolver, Session, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args_os().skip(1);
    let reader = Reader::open(args.next().ok_or("usage: hottest FILE [SYMFS]")?)?;
    let mut settings = Settings::default();
    settings.symbols.symfs = args.next().map(Into::into);
    let session = Session::new(reader, settings);
    let images = Arc::clone(session.images());

    let (workers, outcome) = session.fold(
        || (Resolver::new(Arc::clone(&images)), BTreeMap::new()),
        |(resolver, counts), item| {
            if let Some(sample) = item.sample() {
                let found = resolver.locate(item.task(), sample.mode, sample.ip);
                *counts.entry(found.image.zip(found.symbol)).or_insert(0_u64) += 1;
            }
        },
    );
    let mut totals = BTreeMap::new();
    for (function, count) in workers.into_iter().flat_map(|(_, counts)| counts) {
        *totals.entry(function).or_insert(0) += count;
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    for (function, count) in totals.into_iter().take(10) {
        let name = function.map(|(image, symbol)| images.symbol_name(image, symbol));
        println!(
            "{count:8} {}",
            name.as_deref().unwrap_or(b"[unknown]").escape_ascii()
        );
    }
    outcome.damage.map_or(Ok(()), |damage| Err(damage.into()))
}
