//! What makes frames and stacks differ, since memory follows their number.

use perf_analysis::stacks::{Options, Stacks};
use perf_format::write::Recording;
use perf_format::{Attr, Endian, Reader, SampleType};
use perf_session::{Session, Settings};

/// Fifty processes run two places of one library, each loaded elsewhere and called from debris.
fn counts(change: fn(&mut Options)) -> [usize; 3] {
    let start = Recording::new(Endian::Little).event("e", Attr::cpu_clock(SampleType::CALLCHAIN));
    let built = (1..=50).fold(start, |built, pid| {
        let base = 0x10_0000 * pid as u64;
        let process = built.thread(pid, pid).exec("cc");
        let process = process.mmap(base..base + 0x1000, 0, "/missing.so");
        [8, 16].into_iter().fold(process, |built, offset| {
            built.sample_with(|sample| {
                sample.ip = base + offset;
                sample.callchain = vec![sample.ip, pid as u64];
            })
        })
    });
    let reader = Reader::from_stream(std::io::Cursor::new(built.into_file().unwrap())).unwrap();
    let mut options = Options::default();
    change(&mut options);
    let (stacks, _) = Stacks::collect(Session::new(reader, Settings::default()), &options);
    [stacks.frames.len(), stacks.stack_count(), stacks.sums.len()]
}

#[test]
fn more_processes_bring_no_more_frames() {
    assert_eq!(counts(|_| ()), [3, 2, 100]);
    assert_eq!(counts(|it| it.addresses = true), [52, 100, 100]);
    let folded = |it: &mut Options| (it.unnamed_addresses, it.thread_ids) = (false, false);
    assert_eq!(counts(folded), [2, 1, 1]);
}
