//! What each cause is called, what it means, and what cures it.

use perf_analysis::health::{Cause, Effect};

/// Stands for the recording in a command.
pub const RECORDING: &str = "RECORDING";

/// What to do, and the command or flag that does it.
pub type Cure = (&'static str, &'static str);

pub struct Advice {
    /// The name in JSON.
    pub id: &'static str,
    pub title: &'static str,
    pub meaning: &'static str,
    pub cures: &'static [Cure],
}

const PACK: Cure = (
    "Pack the files on the machine that recorded, and give any command the result with -i",
    "ferf archive --all RECORDING",
);
const SYMFS: Cure = (
    "Or name a directory that has them at their recorded paths",
    "ferf report -i RECORDING --symfs DIR",
);
const DEBUGINFOD: Cure = (
    "Or fetch a distribution's files by their build ids",
    "export DEBUGINFOD_URLS=https://debuginfod.elfutils.org/",
);
const FEWER: Cure = ("Take fewer samples", "ferf record -F 999 ...");
const POINTERS: Cure = (
    "Record frame pointers instead, if the code keeps them",
    "ferf record --call-graph fp ...",
);

/// The name of an effect in JSON, and in a row of text.
pub fn effect_names(effect: Effect) -> (&'static str, &'static str) {
    match effect {
        Effect::Lost => ("lost", "lost"),
        Effect::Throttled => ("throttled", "throttled"),
        Effect::Unnamed => ("unnamed", "unnamed"),
        Effect::Doubtful => ("doubtful_name", "doubtful name"),
        Effect::CutStack => ("cut_stack", "cut stack"),
        Effect::UnnamedCaller => ("unnamed_caller", "unnamed caller"),
        _ => ("other", "other"),
    }
}

#[rustfmt::skip]
pub fn advice(cause: Cause) -> Advice {
    let (id, title, meaning, cures): (_, _, _, &[Cure]) = match cause {
        Cause::Overload => ("overload", "buffer overflow",
            "Samples came faster than the recorder took them from the kernel, so busy moments count for too little.",
            &[("Give it a larger buffer", "ferf record -m 16M ..."), ("Or take fewer samples", FEWER.1)]),
        Cause::Throttling => ("throttling", "throttled sampling",
            "The kernel paused the event, which was over its limit on the rate of samples. The share is an estimate.",
            &[FEWER, ("Or raise the limit, which the kernel lowers whenever sampling is slow", "sudo sysctl kernel.perf_event_max_sample_rate=100000")]),
        Cause::Damage => ("damage", "damaged recording",
            "The file is cut short or has bad records. More may be missing than can be counted.",
            &[("Keep what is left, in a file that every tool reads", "ferf repair -i RECORDING -o repaired.data")]),
        Cause::MissingBinary => ("missing_binary", "missing binary",
            "The file is not at its recorded path, nor in the build-id cache.",
            &[PACK, SYMFS, DEBUGINFOD]),
        Cause::DifferentBuild => ("different_build", "different build",
            "The file at this path is not the one that ran, so its names would be wrong.",
            &[("Put a copy of the build that ran in the cache", "ferf buildid-cache --add COPY"), DEBUGINFOD]),
        Cause::UnreadableBinary => ("unreadable_binary", "unreadable file",
            "The file is there, but cannot be opened or makes no sense.",
            &[("Make it readable, or name a directory with a sound copy at its recorded path", SYMFS.1)]),
        Cause::OtherNamespace => ("other_namespace", "binary in a container",
            "The process had its own file at this path, and the recording has no build id to find that by.",
            &[("Name the root of the container's files", SYMFS.1)]),
        Cause::ReplacedBinary => ("replaced_binary", "binary replaced during the run",
            "Several files had this path, and all their samples are named from one.",
            &[("Record a build id with each mapping", "ferf record --buildid-mmap ...")]),
        Cause::Stripped => ("stripped", "stripped binary",
            "Its symbol table was removed, so only what it exports has a name.",
            &[("Install its debug package, or put the unstripped file of the same build in the cache", "ferf buildid-cache --add UNSTRIPPED"), DEBUGINFOD]),
        Cause::NoSymbol => ("no_symbol", "code without a symbol",
            "The symbol table is there, but covers none of these addresses: they are in stubs, assembly or code that was stripped before linking.",
            &[("Find the offsets, and give that code a symbol with a size", "ferf script -i RECORDING -F ip,sym,dso,dsoff")]),
        Cause::KernelHidden => ("kernel_hidden", "kernel addresses hidden",
            "The kernel does not show its addresses to you, or did not to the recorder.",
            &[("Let it, and record again", "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"), ("Or record only the program's own code", "ferf record --all-user ...")]),
        Cause::MissingKernel => ("missing_kernel", "kernel symbols missing",
            "The recorded kernel or module is not the one that runs here, and its symbols were not found.",
            &[PACK, ("Or bring a copy of that machine's /proc/kallsyms, made as root", "ferf report -i RECORDING --kallsyms COPY")]),
        Cause::MissingJitMap => ("missing_jit_map", "JIT map missing",
            "This code was compiled at run time, and only its runtime can name it. If it did so on another machine, use `ferf archive` there.",
            &[("For node", "node --perf-prof ..."),
              ("For Java 17 or later", "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit ..."),
              ("For Python 3.12 or later", "python -X perf ..."),
              ("For .NET", "export DOTNET_PerfMapEnabled=1")]),
        Cause::MissingJitDump => ("missing_jit_dump", "jitdump missing",
            "The runtime described its code in this file, which is now gone or cannot be read.",
            &[("Copy it into the directory of the recording, or pack both on the machine that recorded", PACK.1)]),
        Cause::IncompleteJit => ("incomplete_jit", "JIT map incomplete",
            "The runtime has not written down this code. One that is killed loses what it had buffered, and Java lists only the code that is left at the end.",
            &[("Let the program exit by itself. For Java, keep old code too", "java -XX:-UseCodeCacheFlushing ...")]),
        Cause::JitClock => ("jit_clock", "JIT clock differs",
            "These addresses held several functions in turn. The dump says when, but not on the recording's clock.",
            &[("Record on the clock that runtimes use", "ferf record -k mono ...")]),
        Cause::Unmapped => ("unmapped", "address not mapped",
            "No record says what code was at this address: the record was lost, perf gave up listing a running process, or the sample fell in an exec.",
            &[("Record with a larger buffer", "ferf record -m 16M ...")]),
        Cause::Guest => ("guest", "samples in a guest",
            "These addresses belong to a virtual machine or a hypervisor, whose code the recording does not describe.",
            &[("Record inside the guest, or leave guests out", "ferf record -e cycles:ukH ...")]),
        Cause::NoFramePointers => ("no_frame_pointers", "no frame pointers",
            "The kernel finds callers by their frame pointers, and this code keeps none.",
            &[("Record copies of the stack instead", "ferf record --call-graph dwarf ..."),
              ("Or build it with", "-fno-omit-frame-pointer (C, C++), -C force-frame-pointers=yes (Rust)"),
              ("For Java", "java -XX:+PreserveFramePointer ...")]),
        Cause::StackDumpTooSmall => ("stack_dump_too_small", "stack dump too small",
            "The outer frames lie beyond the part of the stack that was copied.",
            &[("Copy more, up to this limit", "ferf record --call-graph dwarf,65528 ...")]),
        Cause::NoStackDump => ("no_stack_dump", "stack not copied",
            "The kernel stops copying at a page that is not in memory, such as the unused part of a large local array. Or the code had switched stacks, as Go's runtime and some signal handlers do. Or the sample lacks a register.",
            &[POINTERS, ("Or, if you gave --user-regs, leave it out", "ferf record --call-graph dwarf ...")]),
        Cause::DepthLimit => ("depth_limit", "stack too deep",
            "The stack has more frames than the reader or the kernel keeps, which is 127 by default.",
            &[("Read more", "ferf report -i RECORDING --max-stack 1024"),
              ("With frame pointers, first let the kernel record more", "sudo sysctl kernel.perf_event_max_stack=1024")]),
        Cause::NoUnwindInfo => ("no_unwind_info", "no unwind tables",
            "This code has neither a table nor a frame pointer that leads to its caller.",
            &[("Build it with", "-fasynchronous-unwind-tables (C, C++), -C force-unwind-tables=yes (Rust)"),
              ("For Python 3.13 or later", "python -X perf_jit ..."),
              ("For Java", "java -XX:+PreserveFramePointer ...")]),
        Cause::BadUnwindInfo => ("bad_unwind_info", "bad unwind tables",
            "The table for this code is damaged, or does not match what the code does to the stack.",
            &[POINTERS]),
        Cause::UnknownArchitecture => ("unknown_architecture", "architecture not known",
            "ferf cannot unwind the copied stacks of this kind of machine.",
            &[POINTERS]),
        _ => ("other", "other cause", "This release of ferf has no advice for it.", &[]),
    };
    Advice { id, title, meaning, cures }
}
