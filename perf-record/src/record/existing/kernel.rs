//! Where the kernel and its modules are.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::Range;

use perf_buildid::BuildId;
use perf_format::record::{Mmap, ThreadId};
use perf_format::{Body, CpuMode};

use super::{Records, bpf, hex};

const NAME: &str = "[kernel.kallsyms]";
const NO_THREAD: ThreadId = ThreadId { pid: -1, tid: 0 };

/// Describes the kernel's code, and gives the names and ids of its parts, its own first.
/// Gives `None` if its addresses are hidden from this user.
pub fn describe(records: &mut Records, with_bpf: bool) -> Option<Vec<(Vec<u8>, BuildId)>> {
    let kallsyms = BufReader::with_capacity(64 << 10, File::open("/proc/kallsyms").ok()?);
    let (anchor, text) = text_range(kallsyms)?;
    let mut push = |range, offset, name: &str| {
        let mmap = Mmap::new(NO_THREAD, range, offset, name.as_bytes());
        records.push(&Body::Mmap(mmap), CpuMode::Kernel.to_misc());
    };
    push(text.clone(), text.start, &format!("{NAME}{anchor}"));
    let mut ids = Vec::from_iter(perf_buildid::of_running_kernel().map(|id| (NAME.into(), id)));

    let mut modules = perf_buildid::loaded_modules();
    modules.retain(|module| module.addresses.start != 0);
    modules.sort_by_key(|module| module.addresses.start);
    separate(modules.iter_mut().map(|module| &mut module.addresses));
    for module in modules {
        push(module.addresses, 0, &module.path);
        let id = perf_buildid::of_loaded_module(module.name);
        ids.extend(id.map(|id| (module.path.into(), id)));
    }
    if with_bpf {
        bpf::describe(records);
    }
    Some(ids)
}

/// The symbol that starts the kernel's code, and the addresses from there to its end.
fn text_range(mut kallsyms: impl BufRead) -> Option<(&'static str, Range<u64>)> {
    let (mut line, mut start) = (Vec::new(), None);
    while kallsyms.read_until(b'\n', &mut line).ok()? > 0 {
        let is = |name: &str| {
            let rest = line.trim_ascii_end().strip_suffix(name.as_bytes());
            rest.is_some_and(|rest| rest.ends_with(b" "))
        };
        let address = || hex(line.split(|byte| *byte == b' ').next()?).filter(|it| *it != 0);
        if is("_text") {
            start = Some(("_text", address()?));
        } else if is("_stext") && start.is_none() {
            start = Some(("_stext", address()?));
        } else if is("_etext") {
            return start
                .zip(address())
                .map(|((name, start), end)| (name, start..end));
        }
        line.clear();
    }
    None
}

/// A module's size includes its data, which newer kernels put elsewhere, so each ends by the next.
fn separate<'a>(sorted: impl DoubleEndedIterator<Item = &'a mut Range<u64>>) {
    let mut next = u64::MAX;
    for range in sorted.rev() {
        range.end = range.end.min(next);
        next = range.start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_runs_from_its_anchor_to_its_end() {
        let range = |text: &str| text_range(text.as_bytes());
        let usual = "00 A percpu\n10 T _stext\n10 T _text\n20 t init_text\n30 T _etext\n";
        assert_eq!(range(usual), Some(("_text", 0x10..0x30)));
        assert_eq!(
            range("18 T _stext\n30 D _etext"),
            Some(("_stext", 0x18..0x30))
        );
        assert_eq!(range("00 T _text\n00 T _etext\n"), None);
    }

    #[test]
    fn modules_do_not_overlap() {
        let mut ranges = [0x1000..0x5000, 0x3000..0x4000];
        separate(ranges.iter_mut());
        assert_eq!(ranges, [0x1000..0x3000, 0x3000..0x4000]);
    }
}
