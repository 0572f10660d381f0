//! Where the kernel and its modules are.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::Path;

use foldhash::HashMap;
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

    let modules = fs::read_to_string("/proc/modules").unwrap_or_default();
    let paths = if modules.is_empty() {
        HashMap::default()
    } else {
        module_paths()
    };
    for (name, range) in module_ranges(&modules) {
        let path = paths
            .get(name)
            .cloned()
            .unwrap_or_else(|| format!("[{name}]"));
        push(range, 0, &path);
        ids.extend(perf_buildid::of_loaded_module(name).map(|id| (path.into(), id)));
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
fn module_ranges(modules: &str) -> Vec<(&str, Range<u64>)> {
    let module = |line| {
        let [name, size, _, _, _, address, ..] = *Vec::from_iter(str::split(line, ' ')) else {
            return None;
        };
        let start = hex(address.as_bytes()).filter(|start| *start != 0)?;
        Some((name, start..start.saturating_add(size.parse().ok()?)))
    };
    let mut ranges: Vec<_> = modules.lines().filter_map(module).collect();
    ranges.sort_unstable_by_key(|(_, range)| range.start);
    for index in 1..ranges.len() {
        ranges[index - 1].1.end = ranges[index - 1].1.end.min(ranges[index].1.start);
    }
    ranges
}

/// The installed file of each module, by the name that it has when loaded.
fn module_paths() -> HashMap<String, String> {
    let system = rustix::system::uname();
    let root = Path::new("/lib/modules").join(&*system.release().to_string_lossy());
    let list = fs::read_to_string(root.join("modules.dep")).unwrap_or_default();
    let entry = |line: &str| {
        let (path, _) = line.split_once(':')?;
        let (name, _) = path.rsplit('/').next()?.split_once(".ko")?;
        Some((name.replace('-', "_"), root.join(path).to_str()?.into()))
    };
    list.lines().filter_map(entry).collect()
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
        let text = "b 4096 0 - Live 0x3000 (OE)\na 16384 1 b, Live 0x1000\nc 1 0 - Live 0x0000\n";
        let expected = [("a", 0x1000..0x3000), ("b", 0x3000..0x4000)];
        assert_eq!(module_ranges(text), expected);
    }
}
