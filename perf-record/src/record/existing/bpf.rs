//! The BPF programs that are loaded.

use std::fmt::Write;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use perf_format::Body;
use perf_format::record::Ksymbol;

use super::Records;

const PROG_GET_NEXT_ID: libc::c_int = 11;
const PROG_GET_FD_BY_ID: libc::c_int = 13;
const OBJ_GET_INFO_BY_FD: libc::c_int = 15;
/// The verifier's limit.
const MAX_FUNCTIONS: usize = 256;
const KSYMBOL_BPF: u16 = 1;

/// The start of `struct bpf_prog_info`.
#[repr(C, align(8))]
#[derive(Default)]
struct Info {
    _kind_and_id: [u32; 2],
    tag: [u8; 8],
    _code_and_maps: [u64; 6],
    name: [u8; 16],
    _device: [u64; 3],
    address_count: u32,
    length_count: u32,
    addresses: u64,
    lengths: u64,
}

#[repr(C, align(8))]
struct InfoRequest {
    fd: i32,
    size: u32,
    info: u64,
}

/// # Safety
///
/// `request` has the layout that the command expects, and its addresses are valid.
unsafe fn bpf<T>(command: libc::c_int, request: &mut T) -> Option<i32> {
    // SAFETY: the caller's promise.
    let result =
        unsafe { libc::syscall(libc::SYS_bpf, command, &raw mut *request, size_of::<T>()) };
    (result >= 0).then_some(result as i32)
}

/// Names the compiled code of each program. Only a privileged user sees any.
pub(super) fn describe(records: &mut Records) {
    let mut ids = [0_u32; 2];
    // SAFETY: the request is the last id, and room for the next.
    while unsafe { bpf(PROG_GET_NEXT_ID, &mut ids) }.is_some() {
        ids = [ids[1], 0];
        describe_program(ids[0], records);
    }
}

fn describe_program(id: u32, records: &mut Records) -> Option<()> {
    // SAFETY: the request is an id, and the descriptor that comes back is new.
    let fd = unsafe { OwnedFd::from_raw_fd(bpf(PROG_GET_FD_BY_ID, &mut [id])?) };
    let (mut addresses, mut lengths) = ([0_u64; MAX_FUNCTIONS], [0_u32; MAX_FUNCTIONS]);
    let mut info = Info {
        address_count: MAX_FUNCTIONS as u32,
        length_count: MAX_FUNCTIONS as u32,
        addresses: addresses.as_mut_ptr().expose_provenance() as u64,
        lengths: lengths.as_mut_ptr().expose_provenance() as u64,
        ..Info::default()
    };
    let mut request = InfoRequest {
        fd: fd.as_raw_fd(),
        size: size_of::<Info>() as u32,
        info: (&raw mut info).expose_provenance() as u64,
    };
    // SAFETY: the structure and both arrays are as long as they are said to be.
    unsafe { bpf(OBJ_GET_INFO_BY_FD, &mut request) }?;

    let mut name = String::from("bpf_prog_");
    (info.tag.iter())
        .try_for_each(|byte| write!(name, "{byte:02x}"))
        .ok()?;
    if let Some(own) = info
        .name
        .split(|byte| *byte == 0)
        .next()
        .filter(|it| !it.is_empty())
    {
        write!(name, "_{}", own.escape_ascii()).ok()?;
    }
    for (address, len) in addresses.into_iter().zip(lengths).filter(|it| it.0 != 0) {
        let mut symbol = Ksymbol::default();
        (symbol.address, symbol.len) = (address, len);
        (symbol.kind, symbol.name) = (KSYMBOL_BPF, name.as_bytes());
        records.push(&Body::Ksymbol(symbol), 0);
    }
    Some(())
}
