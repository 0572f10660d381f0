//! Adding build ids, and what readers make of them.

use std::fs;
use std::os::unix::fs::MetadataExt;

use bstr::ByteSlice;
use perf_format::record::{FileBuildId, FileIdentity, Inode, Mmap, ThreadId, misc};
use perf_format::write::{Encoder, Recording};
use perf_format::{Attr, Body, CpuMode, Endian, Feature, RecordKind, SampleId, SampleType};
use testdata::Stage;

use super::{DIRECTIONS, collect, inject, inject_noting, open};
use crate::{ferf_fed, fixture, stage};

const FLAGS: [&str; 4] = ["-b", "--buildid-all", "-B", "--mmap2-buildid-all"];
const RECORDED_PATH: &str = "/srv/bin/noploop";
/// A path of the same length, which for a command is the file `x` on its stage.
const STAGED_PATH: &str = "/proc/self/cwd/x";

fn program(name: &str) -> Vec<u8> {
    fixture(&format!("symfs/srv/bin/{name}"))
}

fn id_of(name: &str) -> perf_buildid::BuildId {
    perf_buildid::from_elf(&program(name)).unwrap()
}

/// A stage on which only their ids lead to the two builds of the workload.
fn stage_with_cache() -> Stage {
    let stage = stage(&[]);
    for name in ["noploop", "rebuilt"] {
        let id = id_of(name).to_string();
        let entry = stage.path(&format!(".debug/.build-id/{}/{}", &id[..2], &id[2..]));
        fs::create_dir_all(&entry).unwrap();
        fs::write(entry.join("elf"), program(name)).unwrap();
    }
    stage
}

#[test]
fn the_workload_is_named_after_each_flag_in_each_direction() {
    let stage = stage_with_cache();
    let is_named = |recording: &[u8]| {
        let report = ferf_fed(&stage, "report -i - --stdio", recording);
        report.text().contains("[.] noploop")
    };
    for name in [
        "noploop.data",
        "noploop-g.data",
        "noploop.pipe",
        "noploop-g.pipe",
        "noploop-ids.pipe",
    ] {
        let input = fixture(name).replace(RECORDED_PATH, STAGED_PATH);
        assert_eq!(is_named(&input), name.contains("ids"), "{name}");
        for flag in FLAGS {
            for pipes in DIRECTIONS {
                fs::write(stage.path("x"), program("noploop")).unwrap();
                let (output, notes) = inject_noting(&stage, flag, &input, pipes);
                fs::remove_file(stage.path("x")).unwrap();
                // The fixtures come from another host, so an id that they lack is a guess.
                let guessed = notes.contains("the ids are those of this machine's files");
                assert_eq!(guessed, !name.contains("ids"), "{name} {flag}: {notes}");
                assert!(is_named(&output), "{name} {flag} {pipes:?}");
            }
        }
    }
}

#[test]
fn known_ids_come_before_all_others() {
    let stage = stage_with_cache();
    let list = format!("\u{feff}{} {RECORDED_PATH}\r\n\r\n", id_of("rebuilt"));
    fs::write(stage.path("known"), list).unwrap();
    for name in ["noploop.data", "noploop-ids.pipe"] {
        for flag in FLAGS.into_iter().chain([""]) {
            for pipes in DIRECTIONS {
                let flags = format!("{flag} --known-build-ids file://known");
                let output = inject(&stage, &flags, &fixture(name), pipes);
                let report = ferf_fed(&stage, "report -i - --stdio", &output);
                assert!(report.text().contains("[.] rebuilt"), "{name} {flag}");
            }
        }
    }
}

#[test]
fn one_id_for_two_inodes_gets_a_warning() {
    let (stage, id) = (stage(&[]), id_of("noploop"));
    let path = RECORDED_PATH.as_bytes();
    let listed = [FileBuildId::new(CpuMode::User, id.as_bytes(), path)];
    let notes = |numbers: [u64; 2]| {
        let mut built = Recording::new(Endian::Little)
            .event("cpu-clock", Attr::cpu_clock(SampleType::empty()))
            .features(|features| features.set_build_ids(&listed));
        for number in numbers {
            let mut mmap = Mmap::new(ThreadId { pid: 1, tid: 1 }, 0x1000..0x3000, 0, path);
            let mut inode = Inode::default();
            inode.number = number;
            mmap.identity = FileIdentity::Inode(inode);
            built = built.record(&Body::Mmap(mmap), CpuMode::User.to_misc());
        }
        let input = built.into_file().unwrap();
        inject_noting(&stage, "--mmap2-buildid-all", &input, (false, false)).1
    };
    assert_eq!(notes([7, 7]), "");
    assert!(notes([7, 8]).contains("/srv/bin/noploop was more than one file"));
}

/// A child runs `x` and is called from `y`, both of which its parent mapped. `z` has no sample.
fn three_files(stage: &Stage) -> Vec<u8> {
    for name in ["x", "y", "z"] {
        fs::write(stage.path(name), program("noploop")).unwrap();
    }
    let built = Recording::new(Endian::Little)
        .event("cpu-clock", Attr::cpu_clock(SampleType::CALLCHAIN))
        .thread(7, 7)
        .at(500)
        .mmap(0x1000..0x3000, 0, "/proc/self/cwd/z")
        .mmap(0x1000..0x2000, 0, "/proc/self/cwd/x")
        .at(100)
        .mmap(0x5000..0x6000, 0, "/proc/self/cwd/y")
        .at(9000)
        .fork(8, 8)
        .thread(8, 8)
        .at(20_000)
        .sample_with(|sample| (sample.ip, sample.callchain) = (0x1800, vec![0x1800, 0x5800]));
    built.into_file().unwrap()
}

#[test]
fn only_files_with_samples_or_callers_are_kept_by_the_short_flags() {
    let stage = stage(&[]);
    let input = three_files(&stage);
    let last_letters = |flag| {
        let mut letters = collect(
            &inject(&stage, flag, &input, (false, true)),
            |record, metadata| match record.body(metadata).unwrap() {
                Body::BuildId(entry) => entry.path.last().copied(),
                Body::Mmap(mmap) if flag == "-B" || flag.contains("mmap2") => {
                    assert!(matches!(mmap.identity, FileIdentity::BuildId(_)));
                    mmap.path.last().copied()
                }
                _ => None,
            },
        );
        letters.sort_unstable();
        String::from_utf8(letters).unwrap()
    };
    assert_eq!(FLAGS.map(last_letters), ["xy", "xyz", "xy", "xyz"]);
}

#[test]
fn a_record_is_padded_to_8_bytes_and_has_the_true_length_and_a_trailer() {
    let stage = stage(&[]);
    let input = three_files(&stage);
    let list = "0102030405060708 /proc/self/cwd/x,0807060504030201 /proc/self/cwd/y";
    fs::write(stage.path("known"), list.replace(',', "\n")).unwrap();
    let flags = "-b --known-build-ids file://known";
    // 36 bytes, then a path of 16 and its NUL.
    const SIZE: usize = 56;
    const TRAILER_SIZE: usize = 24;

    let stream = inject(&stage, flags, &input, (false, true));
    let records = collect(&stream, |record, metadata| {
        let sized = record.misc() & misc::BUILD_ID_SIZE != 0;
        let (bytes, time) = (record.bytes(), metadata.time_of(record));
        (record.kind() == RecordKind::BUILD_ID).then(|| (bytes.len(), sized, bytes[32], time))
    });
    assert_eq!(records, [(SIZE + TRAILER_SIZE, true, 8, Some(20_000)); 2]);

    let file = open(&inject(&stage, flags, &input, (false, false)));
    let header = file.metadata().features().raw(Feature::BUILD_ID).unwrap();
    assert_eq!((header.len(), header[32]), (2 * SIZE, 8));
}

/// The names of the samples in the workload, with repeats left out, and the process of each.
fn names_in_turn(stage: &Stage, recording: &[u8]) -> Vec<String> {
    let script = ferf_fed(stage, "script -i - -F pid,ip,sym,dso", recording);
    let lines = script.text().lines().filter(|line| !line.contains("swap"));
    let mut names: Vec<String> = lines
        .map(|line| line.split_whitespace().collect::<Vec<_>>())
        .map(|words| format!("{} {}", words[0], words[2]))
        .collect();
    names.dedup();
    names
}

const IN_TURN: [&str; 2] = ["24002 noploop", "24003 rebuilt"];

#[track_caller]
fn assert_versions_survive(stage: &Stage, recording: &[u8]) {
    assert_eq!(names_in_turn(stage, recording), IN_TURN);
    for flag in FLAGS.into_iter().chain([""]) {
        for pipes in DIRECTIONS {
            let output = inject(stage, flag, recording, pipes);
            assert_eq!(names_in_turn(stage, &output), IN_TURN, "{flag} {pipes:?}");
        }
    }
}

#[test]
fn a_binary_replaced_halfway_keeps_its_samples() {
    assert_versions_survive(&stage_with_cache(), &fixture("swapped.data"));
}

/// `swapped.pipe` with a build-id record for each version, before its mapping or first sample.
fn with_id_records(before: RecordKind, same_inode: bool) -> Vec<u8> {
    let original = fixture("swapped.pipe");
    let (mut stream, mut encoder) = (original[..16].to_vec(), Encoder::new(Endian::Little));
    let mut versions = vec![(24_003, id_of("rebuilt")), (24_002, id_of("noploop"))];
    collect(&original, |record, metadata| {
        let (event, mut bytes) = (&metadata.events()[0], record.bytes().to_vec());
        let mut trailer = SampleId::default();
        match record.body(metadata).unwrap() {
            Body::Mmap(mmap) if mmap.path == b"/srv/app" => {
                trailer = event.trailer(record).unwrap();
                if same_inode {
                    bytes[40..64].fill(1);
                }
            }
            Body::Sample(sample) => {
                (trailer.thread, trailer.time) = (sample.thread(), sample.time())
            }
            _ => {}
        }
        let pid = trailer.thread.map(|thread| thread.pid);
        if let Some((_, id)) = versions.pop_if(|it| record.kind() == before && Some(it.0) == pid) {
            let body = Body::BuildId(FileBuildId::new(CpuMode::User, id.as_bytes(), b"/srv/app"));
            let added = encoder.record(&body, 0, Some((&event.attr, &trailer)));
            stream.extend(added.unwrap().bytes());
        }
        stream.extend(bytes);
        None::<()>
    });
    assert!(versions.is_empty());
    stream
}

#[test]
fn two_ids_that_come_only_as_records_keep_their_samples() {
    let stage = stage_with_cache();
    for before in [RecordKind::MMAP2, RecordKind::SAMPLE] {
        for same_inode in [false, true] {
            assert_versions_survive(&stage, &with_id_records(before, same_inode));
        }
    }
}

#[test]
fn a_file_that_took_the_place_of_the_recorded_one_lends_it_no_id() {
    let stage = stage(&[]);
    fs::write(stage.path("x"), program("rebuilt")).unwrap();
    let number = stage.path("x").metadata().unwrap().ino();
    let host = rustix::system::uname();
    let mut built = Recording::new(Endian::Little)
        .event("cpu-clock", Attr::cpu_clock(SampleType::empty()))
        .features(|it| it.set_text(Feature::HOSTNAME, host.nodename().to_bytes()));
    for (pid, number) in [(i32::MAX - 1, number + 1), (i32::MAX, number)] {
        let thread = ThreadId { pid, tid: pid };
        let mut mmap = Mmap::new(thread, 0x1000..0x2000, 0, STAGED_PATH.as_bytes());
        let mut inode = Inode::default();
        inode.number = number;
        mmap.identity = FileIdentity::Inode(inode);
        let mapped = built.thread(pid, pid);
        built = (mapped.record(&Body::Mmap(mmap), CpuMode::User.to_misc())).sample(0x1800);
    }
    let input = built.into_file().unwrap();
    for flag in FLAGS {
        let (output, notes) = inject_noting(&stage, flag, &input, (false, false));
        assert!(notes.contains("is not the one that ran"), "{notes}");
        let has_id = collect(&output, |record, metadata| match record.body(metadata) {
            Ok(Body::Mmap(mmap)) => Some(matches!(mmap.identity, FileIdentity::BuildId(_))),
            _ => None,
        });
        assert_eq!(has_id, [false, true], "{flag}");
        let listed = (open(&output).metadata().features()).contains(Feature::BUILD_ID);
        assert!(!listed, "{flag}");
    }
}
