//! What is written is what is read.

use perf_format::feature::{ClockData, Compression, CpuCounts, Group};
use perf_format::record::*;
use perf_format::sample::{Branch, BranchFlags, Counter};
use perf_format::trace::TraceKind;
use perf_format::write::{Encoder, FileWriter, Options, RegisterValues, SampleValues};
use perf_format::{
    AttrFlags, BranchSampleType, EventType, Feature, Features, ReadFormat, SampleId, Words,
};
use prop::collection::vec;

use super::*;

prop_compose! {
    fn attr()(w: [u64; 20], zero_from in 6..24_usize, extension in vec(1..=255_u8, 0..40)) -> Attr {
        let word = |index: usize| if index < zero_from { w[index] } else { 0 };
        let mut attr = Attr::new(EventType(w[0] as u32), w[1], SampleType::from_bits_retain(w[2]));
        attr.read_format = ReadFormat::from_bits_retain(w[3]);
        attr.flags = AttrFlags::from_bits_retain(w[4] & !(3 << 15));
        (attr.precise_ip, attr.wakeup, attr.bp_type) = (w[5] as u8 & 3, w[6] as u32, w[7] as u32);
        (attr.config1, attr.config2) = (word(6), word(7));
        attr.branch_sample_type = BranchSampleType::from_bits_retain(word(8));
        (attr.sample_regs_user, attr.sample_stack_user) = (word(9), word(10) as u32);
        (attr.clockid, attr.sample_regs_intr) = (word(11) as i32, word(12));
        (attr.aux_watermark, attr.sample_max_stack) = (word(13) as u32, word(14) as u16);
        (attr.aux_sample_size, attr.aux_action) = (word(15) as u32, word(16) as u32);
        (attr.sig_data, attr.config3, attr.config4) = (word(17), word(18), word(19));
        attr.extension = if zero_from > 21 { extension } else { Vec::new() };
        attr
    }
}

prop_compose! {
    /// An event with any fields, and a sample that has values in just those.
    fn sample()(
        bits: [u64; 3], w: [u64; 24], lists in vec(vec(any::<u64>(), 0..5), 6),
    ) -> (Attr, SampleValues) {
        use SampleType as S;
        let mut attr = Attr::default();
        attr.sample_type = S::from_bits_truncate(bits[0]);
        attr.read_format = ReadFormat::from_bits_truncate(bits[1]);
        attr.branch_sample_type = BranchSampleType::from_bits_truncate(bits[2]);
        let has = |field| attr.sample_type.intersects(field);
        let word = |field, index: usize| if has(field) { w[index] } else { 0 };
        let list = |field, index: usize| if has(field) { lists[index].clone() } else { Vec::new() };

        let mut v = SampleValues::default();
        v.mode = CpuMode::from_misc(w[0] as u16);
        (v.id, v.ip) = (word(S::ID | S::IDENTIFIER, 0), word(S::IP, 1));
        v.thread = ThreadId { pid: word(S::TID, 2) as i32, tid: word(S::TID, 3) as i32 };
        (v.time, v.addr, v.stream_id) = (word(S::TIME, 4), word(S::ADDR, 5), word(S::STREAM_ID, 6));
        (v.cpu, v.period) = (word(S::CPU, 7) as u32, word(S::PERIOD, 8));
        (v.data_src, v.transaction) = (word(S::DATA_SRC, 9), word(S::TRANSACTION, 10));
        (v.phys_addr, v.cgroup) = (word(S::PHYS_ADDR, 11), word(S::CGROUP, 12));
        v.data_page_size = word(S::DATA_PAGE_SIZE, 13);
        v.code_page_size = word(S::CODE_PAGE_SIZE, 14);
        v.weight.first = word(S::WEIGHT | S::WEIGHT_STRUCT, 15) >> 32;
        v.weight.second = word(S::WEIGHT_STRUCT, 16) as u16;
        v.weight.third = word(S::WEIGHT_STRUCT, 17) as u16;
        (v.callchain, v.aux) = (list(S::CALLCHAIN, 0), words(&list(S::AUX, 1)));
        v.user_stack = list(S::STACK_USER, 2).iter().map(|word| *word as u8).collect();
        if has(S::RAW) {
            v.raw = [words(&lists[3]), vec![7; 4]].concat();
        }
        if has(S::READ) {
            fill_counters(&mut v, attr.read_format, &lists[4], w[18]);
        }
        if has(S::BRANCH_STACK) {
            fill_branches(&mut v, attr.branch_sample_type, &lists[5], w[19]);
        }
        let registers = |field, mask: u64| match has(field) && mask & 3 != 0 {
            true => RegisterValues::new((0..mask.count_ones()).map(u64::from).collect()),
            false => RegisterValues::default(),
        };
        v.user_registers = registers(S::REGS_USER, w[20]);
        v.interrupt_registers = registers(S::REGS_INTR, w[21]);
        (attr.sample_regs_user, attr.sample_regs_intr) = (w[20], w[21]);
        (attr, v)
    }
}

fn fill_counters(values: &mut SampleValues, format: ReadFormat, group: &[u64], word: u64) {
    let when = |bit, value: u64| format.contains(bit).then_some(value);
    let counter = |value: &u64| {
        let mut counter = Counter::new(0, *value);
        counter.id = when(ReadFormat::ID, value ^ 1);
        counter.lost = when(ReadFormat::LOST, value ^ 2);
        counter
    };
    values.counters = match format.contains(ReadFormat::GROUP) {
        true => group.iter().map(counter).collect(),
        false => vec![counter(&word)],
    };
    values.time_enabled = when(ReadFormat::TOTAL_TIME_ENABLED, word ^ 3).unwrap_or(0);
    values.time_running = when(ReadFormat::TOTAL_TIME_RUNNING, word ^ 4).unwrap_or(0);
}

fn fill_branches(values: &mut SampleValues, kind: BranchSampleType, list: &[u64], word: u64) {
    let branch = |word: &u64| Branch::new(word ^ 1, word ^ 2, BranchFlags(*word));
    values.branches = list.iter().map(branch).collect();
    if kind.contains(BranchSampleType::HW_INDEX) {
        values.branch_hardware_index = word;
    }
    if kind.contains(BranchSampleType::COUNTERS) {
        values.branch_counters = list.to_vec();
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn attributes(endian in endian(), mut attr in attr(), pipe: bool) {
        let reader = open(&finish(Recording::new(endian).event("e", attr.clone()), pipe));
        let [event] = reader.metadata().events() else { panic!("not one event") };
        attr.size = event.attr.size;
        prop_assert_eq!(&event.attr, &attr);
        prop_assert_eq!((event.name.as_deref(), &*event.ids), (Some(&b"e"[..]), &[1][..]));
    }

    #[test]
    fn samples(endian in endian(), (attr, values) in sample(), pipe: bool) {
        let built = Recording::new(endian).event("e", attr).sample_with(|v| *v = values.clone());
        let (mut reader, mut found) = (open(&finish(built, pipe)), Vec::new());
        while let Some((record, metadata)) = reader.next_record()? {
            if let Body::Sample(sample) = record.body(metadata)? {
                found.push(SampleValues::from(&sample));
            }
        }
        prop_assert_eq!(found, [values]);
    }

    #[test]
    fn other_records_and_their_trailers(endian in endian(), fields: u64, pipe: bool) {
        let attr = Attr::cpu_clock(SampleType::from_bits_truncate(fields));
        let start = Recording::new(endian).event("a", Attr::cpu_clock(SampleType::CPU));
        let start = start.event("b", attr.clone()).of_event(1).thread(3, 4).cpu(5);
        let built = bodies(endian).iter().fold(start, |r, body| r.at(77).record(body, 0));

        let (mut reader, mut found) = (in_file_order(&finish(built, pipe)), Vec::new());
        while let Some((record, metadata)) = reader.next_record()? {
            found.push(format!("{:?}", record.body(metadata)?));
            if record.kind().is_kernel() {
                prop_assert_eq!(metadata.event_index(&record)?, 1);
                let trailer = metadata.events()[1].trailer(&record)?;
                let thread = Some(ThreadId { pid: 3, tid: 4 });
                prop_assert_eq!((trailer.thread, trailer.time), (thread, Some(77)));
                prop_assert_eq!(trailer.cpu, attr.sample_type.contains(SampleType::CPU).then_some(5));
            }
        }
        let expected: Vec<_> = bodies(endian).iter().map(|body| format!("{body:?}")).collect();
        prop_assert_eq!(&found[found.len() - expected.len()..], expected);
    }
}

macro_rules! with {
    ($kind:ident { $($field:ident: $value:expr),* }) => {{
        let mut value = $kind::default();
        $(value.$field = $value;)*
        value
    }};
}

/// A record of each type, with a different value in each field.
#[rustfmt::skip]
pub fn bodies(endian: Endian) -> Vec<Body<'static>> {
    let (thread, parent) = (ThreadId { pid: 1, tid: -1 }, ThreadId { pid: 3, tid: 4 });
    let some_words = Words::new(b"0123456789abcdef", endian);
    let mmap = |identity, prot, flags| Body::Mmap(with!(Mmap {
        thread: thread, start: 5, len: 6, file_offset: 7, path: b"/bin/sh8",
        identity: identity, prot: prot, flags: flags
    }));
    let inode = with!(Inode { major: 1, minor: 2, number: 3, generation: 4 });
    let task = with!(Task { thread: thread, parent: parent, time: 5 });
    let throttle = with!(Throttle { time: 1, id: 2, stream_id: 3 });
    let cpus = with!(CpuSet { cpus: vec![-1, 0, 700] });
    let entry = with!(IdEntry { id: 1, index: 2, cpu: -1, tid: 4, guest: Some((5, 6)) });
    vec![
        mmap(FileIdentity::None, Mmap::PROT_EXEC, 0),
        mmap(FileIdentity::None, 0, 0),
        mmap(FileIdentity::Inode(inode), 5, 2),
        mmap(FileIdentity::BuildId(b"sixteen byte id."), 3, 1),
        Body::Lost(with!(Lost { id: 1, count: 2 })),
        Body::Comm(with!(Comm { thread: thread, name: b"\xff name" })),
        Body::Exit(task),
        Body::Fork(task),
        Body::Throttle(throttle),
        Body::Unthrottle(throttle),
        Body::Aux(with!(Aux { offset: 1, size: 2, flags: 3 })),
        Body::ItraceStart(thread),
        Body::LostSamples(9),
        Body::Switch(None),
        Body::Switch(Some(parent)),
        Body::Namespaces(with!(Namespaces { thread: thread, links: vec![(1, 2), (3, 4)] })),
        Body::Ksymbol(with!(Ksymbol { address: 1, len: 2, kind: 3, flags: 4, name: b"bpf_prog" })),
        Body::BpfEvent(with!(BpfEvent { kind: 1, flags: 2, id: 3, tag: *b"01234567" })),
        Body::Cgroup(with!(Cgroup { id: 1, path: b"/" })),
        Body::TextPoke(with!(TextPoke { address: 1, old: b"abc", new: b"defgh" })),
        Body::AuxOutputHwId(8),
        Body::DeferredCallchain(with!(DeferredCallchain { cookie: 1, addresses: some_words })),
        Body::EventType(1, b"name"),
        Body::TracingData(b"16 bytes of data"),
        Body::BuildId(FileBuildId::new(CpuMode::Kernel, b"short id", b"/vmlinux")),
        Body::FinishedRound,
        Body::IdIndex(vec![entry, entry]),
        Body::AuxtraceInfo(with!(AuxtraceInfo { kind: TraceKind::INTEL_PT, words: some_words })),
        Body::Auxtrace(with!(Auxtrace {
            offset: 1, reference: 2, index: 3, tid: 4, cpu: -1, data: b"a trace."
        })),
        Body::AuxtraceError(with!(AuxtraceError { kind: 1, code: 2, cpu: 3, ip: 4, message: b"old" })),
        Body::AuxtraceError(with!(AuxtraceError { thread: thread, time: Some(5), guest: Some((6, 7)) })),
        Body::ThreadMap(vec![(-1, b"any"), (7, b"sixteen letters.")]),
        Body::CpuMap(cpus.clone()),
        Body::StatConfig(vec![(0, 1), (2, 3)]),
        Body::Stat(with!(Stat { id: 1, cpu: 2, thread: 3, value: 4, enabled: 5, running: 6 })),
        Body::StatRound(with!(StatRound { last: true, time: 2 })),
        Body::EventUpdate(1, EventUpdate::Unit(b"Joules")),
        Body::EventUpdate(1, EventUpdate::Scale(0.25)),
        Body::EventUpdate(2, EventUpdate::Name(b"renamed")),
        Body::EventUpdate(2, EventUpdate::Cpus(cpus)),
        Body::TimeConv(with!(TimeConv { shift: 1, mult: 2, zero: 3, cycles: 4, mask: 5, has_zero: true })),
        Body::Feature(Feature::TOTAL_MEM, b"unaligned"),
        Body::FinishedInit,
        Body::BpfMetadata(with!(BpfMetadata { program: b"p", entries: vec![(b"key", b"value")] })),
        Body::Schedstat(with!(Schedstat { time: 1, cpu: 2, version: 15, counters: (0..9).collect() })),
        Body::Schedstat(with!(Schedstat { version: 17, domain: Some(1), counters: (0..45).collect() })),
    ]
}

pub fn set_features(f: &mut Features) -> Result<(), Error> {
    f.set_text(Feature::HOSTNAME, "host")?;
    f.set_number(Feature::TOTAL_MEM, 9)?;
    f.set_cpu_counts(CpuCounts::new(8, 6))?;
    f.set_command_line(&["perf", ""])?;
    f.set_pmu_mappings(&[(4, b"cpu")])?;
    f.set_cpu_capabilities(&[(b"branches", b"32")])?;
    f.set_groups(&[Group::new(b"g", 0, 1)])?;
    f.set_build_ids(&[FileBuildId::new(CpuMode::User, b"id", b"/a")])?;
    f.set_sample_times(1, 2)?;
    f.set_compression(with!(Compression {
        method: 1,
        buffer_size: 4096
    }))?;
    f.set_clock_data(with!(ClockData {
        clock_id: 1,
        wall_clock: 2,
        sample_clock: 3
    }))?;
    f.set_elf_machine(62, 1)
}

#[test]
fn features() -> Result<(), Error> {
    for (endian, pipe) in [Endian::Little, Endian::Big]
        .into_iter()
        .flat_map(|e| [(e, false), (e, true)])
    {
        let reader = open(&finish(recording(endian).features(set_features), pipe));
        let f = reader.metadata().features();
        assert_eq!(f.text(Feature::HOSTNAME)?.unwrap(), b"host");
        assert_eq!(f.number(Feature::TOTAL_MEM)?, Some(9));
        assert_eq!(f.cpu_counts()?, Some(CpuCounts::new(8, 6)));
        assert_eq!(f.command_line()?.unwrap(), [&b"perf"[..], b""]);
        assert_eq!(f.pmu_mappings()?.unwrap(), [(4, &b"cpu"[..])]);
        assert_eq!(
            f.cpu_capabilities()?.unwrap(),
            [(&b"branches"[..], &b"32"[..])]
        );
        assert_eq!(f.groups()?.unwrap(), [Group::new(b"g", 0, 1)]);
        assert_eq!(f.sample_times()?, Some((1, 2)));
        assert_eq!(f.compression()?.unwrap().buffer_size, 4096);
        assert_eq!(f.clock_data()?.unwrap().sample_clock, 3);
        assert_eq!(f.elf_machine()?, Some((62, 1)));
        let listed = (!pipe).then(|| vec![FileBuildId::new(CpuMode::User, b"id", b"/a")]);
        assert_eq!(f.build_ids()?, listed);
    }
    Ok(())
}

#[test]
fn a_copy_with_longer_attributes_has_its_own_trace_index() -> Result<(), Error> {
    let trace = Body::Auxtrace(with!(Auxtrace { data: b"a trace." }));
    let mut input = in_file_order(&finish(counting(Endian::Big, 2).record(&trace, 0), false));
    let (metadata, mut options) = (input.metadata().clone(), Options::new(Endian::Big));
    options.attr_size = Some(144);
    let mut writer = FileWriter::new(Cursor::new(Vec::new()), metadata.events(), options)?;
    while let Some((record, _)) = input.next_record()? {
        writer.write(&record)?;
    }
    let copy = writer.finish(metadata.features())?.into_inner();

    let index = open(&copy).metadata().features().auxtrace_index()?.unwrap();
    assert_ne!(Some(&index), metadata.features().auxtrace_index()?.as_ref());
    assert_eq!(copy[index[0].0 as usize..][..8], [0, 0, 0, 71, 0, 0, 0, 48]);
    assert_eq!(addresses(open(&copy)), [1, 2]);
    Ok(())
}

#[test]
fn a_build_id_with_a_trailer_has_a_time() -> Result<(), Error> {
    let reader = open(&finish(recording(Endian::Little), false));
    let (metadata, trailer) = (reader.metadata(), with!(SampleId { time: Some(42) }));
    let body = Body::BuildId(FileBuildId::new(CpuMode::User, b"id", b"/a"));
    let mut encoder = Encoder::new(Endian::Little);
    let timed = encoder.record(&body, 0, Some((&metadata.events()[0].attr, &trailer)))?;
    assert_eq!(metadata.time_of(&timed), Some(42));
    assert_eq!(metadata.time_of(&encoder.record(&body, 0, None)?), None);
    Ok(())
}

#[test]
fn what_does_not_fit_is_refused() {
    let refusal = |built: Recording| built.into_file().unwrap_err().to_string();
    let start = || recording(Endian::Little);
    assert!(refusal(start().sample_with(|s| s.callchain = vec![0; 8192])).contains("65535"));
    assert!(refusal(start().comm("a\0b")).contains("NUL"));
    let long_id = Body::BuildId(FileBuildId::new(CpuMode::User, &[1; 21], b"/a"));
    assert!(refusal(start().record(&long_id, 0)).contains("too long"));
    let newer = with!(Attr { config3: 1 });
    assert!(refusal(start().event("", newer).attr_size(128)).contains("chosen size"));
}
