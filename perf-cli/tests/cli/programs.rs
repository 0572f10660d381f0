//! Programs that are compiled on the stage, and recordings of them.

use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use perf_buildid::BuildId;
use perf_format::record::{Body, FileIdentity, Inode, Mmap, ThreadId};
use perf_format::write::Recording;
use perf_format::{Attr, CpuMode, Endian, SampleType};
use perf_symbols::{Loader, LoaderOptions};
use testdata::Stage;

use crate::ferf;

const MAPPED: Range<u64> = 0x10_0000..0x20_0000;
/// Above the most that Linux allows, so that no running process has it.
pub const PID: i32 = 5_000_000;

/// A library with one function.
pub struct Program {
    pub path: PathBuf,
    pub id: Option<BuildId>,
    pub offset: u64,
}

impl Program {
    /// `style` is the linker's `--build-id`. GNU ld does not hash symbols, so the name is also data.
    pub fn new(stage: &Stage, name: &str, function: &str, style: &str) -> Self {
        Self::with_flags(stage, name, function, &[&format!("-Wl,--build-id={style}")])
    }

    pub fn with_flags(stage: &Stage, name: &str, function: &str, flags: &[&str]) -> Self {
        fs::write(
            stage.path("a.c"),
            format!("char name[] = {function:?}; __attribute__((used)) static void {function}(void) {{ for (;;); }}"),
        )
        .unwrap();
        let mut cc = stage.command("cc");
        cc.args(["a.c", "-shared", "-nostdlib", "-o", name]);
        assert!(cc.args(flags).status().unwrap().success());
        Self::at(&stage.path(name), function)
    }

    /// One function of a file that is there already.
    pub fn at(path: &Path, function: &str) -> Self {
        let path = path.canonicalize().unwrap();
        let binary = Loader::new(LoaderOptions::default())
            .binary(path.as_os_str().as_bytes(), None)
            .unwrap();
        let symbol = binary
            .symbols()
            .iter()
            .find(|symbol| symbol.raw_name() == function.as_bytes());
        Self {
            offset: symbol.unwrap().start,
            id: binary.build_id().cloned(),
            path,
        }
    }

    /// The current process maps it, by its id, and has a sample in the function.
    pub fn run(&self, recording: Recording) -> Recording {
        self.map(recording).sample(self.address())
    }

    pub fn map(&self, recording: Recording) -> Recording {
        self.map_as(
            recording,
            FileIdentity::BuildId(self.id.as_ref().unwrap().as_bytes()),
        )
    }

    /// Where the function is, once mapped.
    pub fn address(&self) -> u64 {
        MAPPED.start + self.offset
    }

    pub fn run_by_inode(&self, recording: Recording, number: u64) -> Recording {
        let mut inode = Inode::default();
        inode.number = number;
        self.map_as(recording, FileIdentity::Inode(inode))
            .sample(self.address())
    }

    fn map_as(&self, recording: Recording, identity: FileIdentity<'_>) -> Recording {
        let mut mmap = Mmap::new(thread(), MAPPED, 0, self.path.as_os_str().as_bytes());
        mmap.identity = identity;
        recording.record(&Body::Mmap(mmap), CpuMode::User.to_misc())
    }
}

pub fn thread() -> ThreadId {
    let mut thread = ThreadId::default();
    (thread.pid, thread.tid) = (PID, PID);
    thread
}

pub fn recording() -> Recording {
    let recording =
        Recording::new(Endian::Little).event("cpu-clock", Attr::cpu_clock(SampleType::empty()));
    recording.thread(PID, PID).exec("program")
}

pub fn save(stage: &Stage, recording: Recording) {
    fs::write(stage.path("perf.data"), recording.into_file().unwrap()).unwrap();
}

pub fn strip(stage: &Stage, path: &Path) {
    assert!(
        stage
            .command("objcopy")
            .arg("--strip-all")
            .arg(path)
            .status()
            .unwrap()
            .success()
    );
}

pub const SYMBOL_OF_EACH: &str = "script -F ip,sym";

/// The symbol of each sample, with spaces between.
pub fn names(stage: &Stage, options: &str) -> String {
    last_words(ferf(stage, &format!("{SYMBOL_OF_EACH} {options}")).text())
}

pub fn last_words(text: &str) -> String {
    let words = text.lines().filter_map(|line| line.split(' ').next_back());
    words.collect::<Vec<_>>().join(" ")
}
