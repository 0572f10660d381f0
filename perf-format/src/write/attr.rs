//! Encoding event attributes.

use super::output::Output;
use crate::{Attr, Endian};

/// The kernel refuses an attribute that is larger than a page.
pub(super) const MAX_SIZE: usize = 4096;

/// The size after each growth of the structure.
const VERSIONS: [usize; 11] = [64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 176];

impl Attr {
    /// The structure at the shortest size that loses nothing, which is the one that most kernels
    /// and readers accept.
    pub fn to_bytes(&self, endian: Endian) -> Vec<u8> {
        let mut out = Output::new(endian);
        put(&mut out, self, shortest_size([self]));
        out.bytes
    }
}

/// The size of the oldest version that has every field that any of these sets.
pub(super) fn shortest_size<'a>(attrs: impl IntoIterator<Item = &'a Attr>) -> usize {
    let used = |attr| {
        let bytes = whole(attr, 0, Endian::Little);
        bytes.iter().rposition(|byte| *byte != 0).unwrap_or(0) + 1
    };
    let used = attrs.into_iter().map(used).max().unwrap_or(0);
    let version = VERSIONS.into_iter().find(|size| *size >= used);
    version.unwrap_or(used.next_multiple_of(8))
}

/// The size that an attribute states, or more if its fields need it.
pub(super) fn own_size(attr: &Attr) -> usize {
    shortest_size([attr]).max((attr.size as usize).min(MAX_SIZE))
}

/// Appends an attribute at a size that is no less than its shortest.
pub(super) fn put(out: &mut Output, attr: &Attr, size: usize) {
    let mut bytes = whole(attr, out.narrow(size), out.endian);
    bytes.resize(size, 0);
    out.raw(&bytes);
}

fn whole(attr: &Attr, size: u32, endian: Endian) -> Vec<u8> {
    let (flags, precise) = (attr.flags.bits(), u64::from(attr.precise_ip & 3));
    let (flags, aux_action) = match endian {
        Endian::Little => (flags | precise << Attr::PRECISE_SHIFT, attr.aux_action),
        Endian::Big => (
            flags.reverse_bits() | precise << (62 - Attr::PRECISE_SHIFT),
            attr.aux_action.reverse_bits(),
        ),
    };
    let mut out = Output::new(endian);
    out.u32(attr.kind.0).u32(size);
    out.words([attr.config, attr.sample_period]);
    out.words([attr.sample_type.bits(), attr.read_format.bits(), flags]);
    out.u32(attr.wakeup).u32(attr.bp_type);
    out.words([attr.config1, attr.config2, attr.branch_sample_type.bits()]);
    out.u64(attr.sample_regs_user).u32(attr.sample_stack_user);
    out.i32(attr.clockid).u64(attr.sample_regs_intr);
    out.u32(attr.aux_watermark).u16(attr.sample_max_stack);
    out.zeros(2).u32(attr.aux_sample_size).u32(aux_action);
    out.words([attr.sig_data, attr.config3, attr.config4]);
    out.raw(&attr.extension);
    out.bytes
}
