//! What a sample sees of its thread, and how the drivers deliver it.

use std::convert::Infallible;
use std::io::Cursor;
use std::sync::Arc;

use perf_format::record::{EventUpdate, Mmap, ThreadId};
use perf_format::write::Recording;
use perf_format::{Attr, Body, CpuMode, Endian, Feature, Reader, RecordKind, SampleType};
use perf_session::{Images, Item, Outcome, Session, Settings};

fn recording() -> Recording {
    Recording::new(Endian::Little).event("cpu-clock", Attr::cpu_clock(SampleType::empty()))
}

fn session(bytes: Vec<u8>, keep_exited: bool) -> Session {
    let mut settings = Settings::default();
    settings.symbols.symfs = Some("/nonexistent".into());
    settings.keep_exited = keep_exited;
    Session::new(Reader::from_stream(Cursor::new(bytes)).unwrap(), settings)
}

/// `comm image+address`
fn describe(item: &Item<'_>, images: &Images) -> String {
    let (task, sample) = (item.task(), item.sample().unwrap());
    let place = task.mapping(sample.mode, sample.ip, images).map(|mapping| {
        let name = images.get(mapping.image).name().escape_ascii();
        format!("{name}+{:x}", mapping.image_address(sample.ip))
    });
    format!(
        "{} {}",
        task.comm.escape_ascii(),
        place.as_deref().unwrap_or("?")
    )
}

fn seen(built: Recording, keep_exited: bool) -> (Vec<String>, Outcome) {
    let session = session(built.into_pipe().unwrap(), keep_exited);
    let (images, mut lines) = (Arc::clone(session.images()), Vec::new());
    let Ok(outcome) = session.for_each(|item| {
        lines.push(describe(item, &images));
        Ok::<(), Infallible>(())
    });
    (lines, outcome)
}

#[test]
fn threads_share_mappings_and_processes_copy_them() {
    let built = recording()
        .exec("sh")
        .mmap(0x1000..0x4000, 0, "/sh")
        .fork(1, 2)
        .fork(3, 3)
        .mmap(0x2000..0x3000, 0x500, "/later")
        .thread(1, 2)
        .sample(0x2010)
        .sample(0x3010)
        .thread(3, 3)
        .sample(0x2010);
    assert_eq!(
        seen(built, false).0,
        ["sh /later+510", "sh /sh+2010", "sh /sh+1010"]
    );
}

#[test]
fn a_reused_id_inherits_nothing_from_its_last_owner() {
    let built = || {
        let first = recording().comm("init").fork(5, 5).thread(5, 5).exec("old");
        let exited = first.mmap(0x1000..0x2000, 0, "/old").exit().sample(0x1000);
        exited.thread(1, 1).fork(5, 5).thread(5, 5).sample(0x1000)
    };
    assert_eq!(seen(built(), false).0, [":5 ?", "init ?"]);

    let (lines, outcome) = seen(built(), true);
    assert_eq!(lines, ["old /old+0", "init ?"]);
    let owners = outcome.threads.iter().filter(|thread| thread.tid == 5);
    let owners: Vec<_> = owners
        .map(|thread| (&*thread.comm, thread.replaced))
        .collect();
    assert_eq!(owners, [(&b"old"[..], true), (b"init", false)]);
}

#[test]
fn a_module_whose_address_was_hidden_does_not_cover_the_kernel() {
    let in_kernel = |range, path| Body::Mmap(Mmap::new(ThreadId::default(), range, 0, path));
    let built = recording()
        .record(&in_kernel(0..0, b"[kernel.kallsyms]_text"), 1)
        .record(&in_kernel(0..u64::MAX, b"/hidden.ko"), 1)
        .sample_with(|sample| (sample.mode, sample.ip) = (CpuMode::Kernel, 0xf00));
    assert_eq!(seen(built, false).0, [":1 [kernel.kallsyms]+f00"]);
}

#[test]
fn a_malformed_record_costs_only_itself() {
    let built = recording()
        .raw(RecordKind::COMM, 0, &[])
        .raw(RecordKind(200), 0, &[])
        .sample(1);
    let (lines, outcome) = seen(built, false);
    assert_eq!(lines, [":1 ?"]);
    assert_eq!(
        (outcome.malformed, outcome.unknown[&RecordKind(200)]),
        (1, 1)
    );
    assert!(
        outcome
            .damage
            .unwrap()
            .to_string()
            .starts_with("bad COMM record at 0x")
    );
}

const MANY: u64 = 20_000;

/// Enough samples for many batches, each in a mapping that replaces the one before.
fn changing() -> Vec<u8> {
    let step =
        |built: Recording, number| built.mmap(0x1000..0x2000, number, "/code").sample(0x1000);
    (0..MANY).fold(recording(), step).into_pipe().unwrap()
}

fn with_threads<T: Send>(count: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(count)
        .build()
        .unwrap()
        .install(work)
}

#[test]
fn workers_see_each_sample_as_it_was_and_output_stays_in_order() {
    let expected: String = (0..MANY)
        .map(|number| format!("{number} :1 /code+{number:x}\n"))
        .collect();
    for threads in [1, 5] {
        let (session, mut text) = (session(changing(), false), Vec::new());
        let images = Arc::clone(session.images());
        let format = |(): &mut (), item: &Item<'_>, out: &mut Vec<u8>| {
            out.extend(format!("{} {}\n", item.serial(), describe(item, &images)).bytes());
        };
        let sink = |bytes: &[u8]| std::io::Write::write_all(&mut text, bytes);
        with_threads(threads, || session.map_ordered(|| (), format, sink)).unwrap();
        assert!(text == expected.as_bytes(), "with {threads} threads");
    }
}

#[test]
fn a_failing_sink_stops_the_workers() {
    let mut calls = 0;
    let sink = |_: &[u8]| {
        calls += 1;
        Err("full")
    };
    let session = session(changing(), false);
    let result = with_threads(4, || {
        session.map_ordered(|| (), |(), _, out| out.push(0), sink)
    });
    assert_eq!((result.err(), calls), (Some("full"), 1));
}

#[test]
fn folding_visits_every_sample_once() {
    let session = session(changing(), false);
    let (states, _) = with_threads(4, || {
        session.fold(Vec::new, |serials, item| serials.push(item.serial()))
    });
    let mut serials = states.concat();
    serials.sort_unstable();
    assert!(serials.into_iter().eq(0..MANY));
}

#[test]
fn a_process_outlives_its_first_thread() {
    let leader = recording()
        .exec("app")
        .mmap(0x1000..0x2000, 0, "/app")
        .fork(1, 2)
        .exit();
    let built = leader.thread(1, 2).fork(1, 3).thread(1, 3).sample(0x1004);
    assert_eq!(seen(built, false).0, ["app /app+4"]);
}

#[test]
fn an_item_has_the_metadata_of_its_own_moment() {
    let rename = Body::EventUpdate(1, EventUpdate::Name(b"later"));
    let built = recording()
        .sample(1)
        .round()
        .round()
        .record(&rename, 0)
        .sample(2);
    let session = session(built.into_file().unwrap(), false);
    let name = |item: &Item<'_>| item.metadata().events()[0].name.clone().unwrap();
    let (names, _) = with_threads(1, || {
        session.fold(Vec::new, |names, item| names.push(name(item)))
    });
    assert_eq!(names.concat(), [&b"cpu-clock"[..], b"later"]);
}

#[test]
fn no_file_is_trusted_when_the_list_of_ids_is_unreadable() {
    let program = std::env::current_exe().unwrap();
    let read = |ids: &[u8]| {
        let built = recording().features(|features| {
            features.insert(Feature::BUILD_ID, ids);
            Ok(())
        });
        let built = built.mmap(0..0x1000, 0, program.as_os_str().as_encoded_bytes());
        let reader = Reader::from_stream(Cursor::new(built.into_file().unwrap())).unwrap();
        let (_, outcome) = Session::new(reader, Settings::default()).fold(|| (), |(), _| ());
        let (image, _) = outcome.images.iter().next().unwrap();
        (
            outcome.images.symbols(image).is_some(),
            outcome.damage.is_some(),
        )
    };
    assert_eq!((read(b""), read(b"torn")), ((true, false), (false, true)));
}
