//! `ferf version`.

use std::io::Write;

use crate::compat::Release;
use crate::context::Context;
use crate::tracepoints;

/// The features of perf that ferf has its own way of doing. `libbfd` stands for PE files.
const BUILT: &[&str] = &[
    "dwarf",
    "dwarf-unwind",
    "libdw-dwarf-unwind",
    "libbfd",
    "libelf",
    "lzma",
    "zlib",
    "zstd",
];

/// ferf links neither, but runs their scripts.
const INTERPRETERS: [&str; 2] = ["libperl", "libpython"];

/// Each release's features in its order, as `name:MACRO`, where MACRO stands in `HAVE_MACRO`.
const FEATURES_6_1: &str = "dwarf:DWARF_SUPPORT dwarf_getlocations:DWARF_GETLOCATIONS_SUPPORT \
    glibc:GLIBC_SUPPORT syscall_table:SYSCALL_TABLE_SUPPORT libbfd:LIBBFD_SUPPORT \
    debuginfod:DEBUGINFOD_SUPPORT libelf:LIBELF_SUPPORT libnuma:LIBNUMA_SUPPORT \
    numa_num_possible_cpus:LIBNUMA_SUPPORT libperl:LIBPERL_SUPPORT libpython:LIBPYTHON_SUPPORT \
    libslang:SLANG_SUPPORT libcrypto:LIBCRYPTO_SUPPORT libunwind:LIBUNWIND_SUPPORT \
    libdw-dwarf-unwind:DWARF_SUPPORT zlib:ZLIB_SUPPORT lzma:LZMA_SUPPORT \
    get_cpuid:AUXTRACE_SUPPORT bpf:LIBBPF_SUPPORT aio:AIO_SUPPORT zstd:ZSTD_SUPPORT libpfm4:LIBPFM";
const FEATURES_6_12: &str = "aio:AIO_SUPPORT bpf:LIBBPF_SUPPORT bpf_skeletons:BPF_SKEL \
    debuginfod:DEBUGINFOD_SUPPORT dwarf:DWARF_SUPPORT \
    dwarf_getlocations:DWARF_GETLOCATIONS_SUPPORT dwarf-unwind:DWARF_UNWIND_SUPPORT \
    auxtrace:AUXTRACE_SUPPORT libaudit:LIBAUDIT_SUPPORT libbfd:LIBBFD_SUPPORT \
    libcapstone:LIBCAPSTONE_SUPPORT libcrypto:LIBCRYPTO_SUPPORT libdw-dwarf-unwind:DWARF_SUPPORT \
    libelf:LIBELF_SUPPORT libnuma:LIBNUMA_SUPPORT libopencsd:CSTRACE_SUPPORT \
    libperl:LIBPERL_SUPPORT libpfm4:LIBPFM libpython:LIBPYTHON_SUPPORT libslang:SLANG_SUPPORT \
    libtraceevent:LIBTRACEEVENT libunwind:LIBUNWIND_SUPPORT lzma:LZMA_SUPPORT \
    numa_num_possible_cpus:LIBNUMA_SUPPORT syscall_table:SYSCALL_TABLE_SUPPORT zlib:ZLIB_SUPPORT \
    zstd:ZSTD_SUPPORT";
const FEATURES_7_3: &str = "aio:AIO_SUPPORT bpf:LIBBPF_SUPPORT bpf_skeletons:BPF_SKEL \
    debuginfod:DEBUGINFOD_SUPPORT dwarf:LIBDW_SUPPORT dwarf_getlocations:LIBDW_SUPPORT \
    dwarf-unwind:DWARF_UNWIND_SUPPORT libbfd:LIBBFD_SUPPORT \
    babeltrace2-ctf-writer:BABELTRACE2_CTF_WRITER_SUPPORT libbpf-strings:LIBBPF_STRINGS_SUPPORT \
    libcapstone:LIBCAPSTONE_SUPPORT libdw-dwarf-unwind:LIBDW_SUPPORT libelf:LIBELF_SUPPORT \
    libLLVM:LIBLLVM_SUPPORT libnuma:LIBNUMA_SUPPORT libopencsd:CSTRACE_SUPPORT \
    libperl:LIBPERL_SUPPORT libpfm4:LIBPFM libpython:LIBPYTHON_SUPPORT libslang:SLANG_SUPPORT \
    libtraceevent:LIBTRACEEVENT libunwind:LIBUNWIND_SUPPORT lzma:LZMA_SUPPORT \
    numa_num_possible_cpus:LIBNUMA_SUPPORT zlib:ZLIB_SUPPORT zstd:ZSTD_SUPPORT rust:RUST_SUPPORT";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List perf's optional features, and which of them ferf has
    #[arg(long)]
    build_options: bool,
}

impl Args {
    pub fn new(build_options: bool) -> Self {
        Self { build_options }
    }
}

pub fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let mut out = context.unpaged_output()?;
    // Tools look for `perf version X.Y`, and some take the first number on the line.
    let (perf, own) = (context.compat.version, env!("CARGO_PKG_VERSION"));
    writeln!(out, "perf version {perf}.0 (ferf {own})")?;
    if args.build_options || context.verbose > 0 {
        let features = match context.compat.release {
            Release::V6_1 => FEATURES_6_1,
            Release::V6_12 => FEATURES_6_12,
            Release::V7_3 => FEATURES_7_3,
        };
        for (name, symbol) in features.split(' ').filter_map(|pair| pair.split_once(':')) {
            let level = tracepoints::level().filter(|_| name == "libtraceevent");
            let is_built = level.is_some()
                || BUILT.contains(&name)
                || (INTERPRETERS.contains(&name) && cfg!(feature = "tracepoint"))
                || (name == "debuginfod" && cfg!(feature = "debuginfod"));
            let state = if is_built { "on" } else { "OFF" };
            writeln!(out, "{name:>22}: [ {state:<3} ]  # HAVE_{symbol}")?;
        }
        if let Some((level, code)) = tracepoints::level() {
            writeln!(
                out,
                "{:>22}: [ {level} ]  # LIBTRACEEVENT_VERSION={code}",
                "libtraceevent-level"
            )?;
        }
    }
    Ok(out.finish()?)
}
