//! Counts the instructions in a raw trace, on every core.
//!
//! Usage: decode TRACE [FILE OFFSET SIZE ADDRESS]...

use std::error::Error;
use std::sync::atomic::{AtomicUsize, Ordering};

use perf_intelpt::{Chunk, Config, Decoder, Path, Region, State, Stop, split};

const PIECE_SIZE: usize = 48 << 10;

struct Worker<'a> {
    decoder: Decoder,
    chunk: Chunk<'a>,
    code: &'a [Region<'a>],
    path: Path,
}

impl Worker<'_> {
    /// Takes `state` up to `stop`, and gives the number of instructions on the way.
    fn count(&mut self, state: &mut State, stop: u64) -> u64 {
        let mut count = 0;
        loop {
            let stopped = self.decoder.decode(state, self.chunk, stop, &mut self.code);
            self.path = self.decoder.take_path(std::mem::take(&mut self.path));
            count += self.path.instructions();
            if stopped != Stop::Full {
                return count;
            }
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (trace, mappings) = arguments.split_first().ok_or("name a trace")?;
    let mut mapped = Vec::new();
    for [file, offset, size, address] in mappings.as_chunks().0 {
        let bytes = std::fs::read(file)?;
        let rest = bytes.get(offset.parse()?..).unwrap_or_default();
        mapped.push((
            address.parse()?,
            rest[..rest.len().min(size.parse()?)].to_vec(),
        ));
    }
    let regions = (0..).zip(&mapped);
    let code: Vec<_> = regions
        .map(|(id, (address, bytes))| Region::new(id, *address, bytes))
        .collect();
    let trace = std::fs::read(trace)?;
    let chunk = Chunk::new(&trace, 0);
    let worker = || Worker {
        decoder: Decoder::new(Config::default()),
        chunk,
        code: &code,
        path: Path::default(),
    };

    let seams = split::seams(chunk, PIECE_SIZE);
    let edges: Vec<u64> = [0]
        .into_iter()
        .chain(seams)
        .chain([trace.len() as u64])
        .collect();
    let next = AtomicUsize::new(0);
    let shares = rayon::broadcast(|_| {
        let (mut worker, mut done) = (worker(), Vec::new());
        while let Some(&[start, stop, ..]) = edges.get(next.fetch_add(1, Ordering::Relaxed)..) {
            let guess = worker.decoder.guess(chunk, start, &mut worker.code);
            let mut end = guess.clone();
            done.push((stop, guess, worker.count(&mut end, stop), end));
        }
        done
    });

    let mut pieces: Vec<_> = shares.into_iter().flatten().collect();
    pieces.sort_unstable_by_key(|(stop, ..)| *stop);
    let (mut state, mut total, mut misfits, mut worker) = (State::new(0), 0, 0, worker());
    for (stop, guess, count, end) in pieces {
        if guess == state {
            (state, total) = (end, total + count);
        } else {
            total += worker.count(&mut state, stop);
            misfits += 1;
        }
    }
    println!(
        "{total} instructions; {misfits} of {} pieces were decoded twice",
        edges.len() - 1
    );
    Ok(())
}
