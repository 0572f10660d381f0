//! Why a function has no listing.

use perf_session::ImageKind;
use perf_symbols::Miss;

/// The largest function that is disassembled. Generated code reaches a few hundred KiB.
pub(crate) const MAX_FUNCTION: u64 = 8 << 20;

/// Why a function has no listing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file with its code is missing, damaged, or not the one that was recorded.
    #[error("{0}")]
    File(Miss),
    /// What named it does not hold its code.
    #[error("{}", no_code(*.0))]
    NoCode(ImageKind),
    /// Its symbol covers this many bytes.
    #[error("it has {0} bytes, and the limit is {MAX_FUNCTION}")]
    TooLarge(u64),
    /// Only objdump reads the architecture with this ELF number, and only from an ELF file.
    #[error("there is no disassembler for code of ELF machine {0} that is not in an ELF file")]
    Architecture(u16),
    /// The other disassembler could not be run, or failed.
    #[error("{program}: {cause}")]
    #[non_exhaustive]
    Objdump {
        /// Its name.
        program: String,
        /// What it or the system said.
        cause: String,
    },
}

fn no_code(kind: ImageKind) -> &'static str {
    match kind {
        ImageKind::Jit => "a JIT map has names but no code, which a jitdump file has",
        ImageKind::Kernel | ImageKind::Module | ImageKind::Generated => {
            "the kernel's code needs its vmlinux, or a kcore from the same boot"
        }
        _ => "its file has no code at its address",
    }
}
