//! Ids of the running kernel, its modules and its vdso.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use crate::notes::from_native_notes;
use crate::{BuildId, from_elf};

/// The id of the running kernel, if sysfs is mounted and gives one.
pub fn of_running_kernel() -> Option<BuildId> {
    from_native_notes(&fs::read("/sys/kernel/notes").ok()?)
}

/// The id of a module that is loaded now. `name` is `ext4` or, as perf shows it, `[ext4]`.
pub fn of_loaded_module(name: impl AsRef<[u8]>) -> Option<BuildId> {
    let name = str::from_utf8(name.as_ref()).ok()?;
    let name = name.trim_matches(['[', ']']).replace('-', "_");
    // The name may come from a recording, and must not lead out of /sys/module.
    if name.contains('/') || name.starts_with('.') {
        return None;
    }
    from_native_notes(&fs::read(format!("/sys/module/{name}/notes/.note.gnu.build-id")).ok()?)
}

/// A copy of the ELF image that the kernel maps into this process as `[vdso]`.
pub fn running_vdso() -> Option<Vec<u8>> {
    let maps = fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let (range, _) = maps
        .lines()
        .find(|line| line.split_ascii_whitespace().skip(5).eq(["[vdso]"]))?
        .split_once(' ')?;
    let (start, end) = range.split_once('-')?;
    let start = u64::from_str_radix(start, 16).ok()?;
    let len = u64::from_str_radix(end, 16).ok()?.checked_sub(start)?;
    let mut image = vec![0; usize::try_from(len).ok()?];
    let memory = File::open("/proc/self/mem").ok()?;
    memory.read_exact_at(&mut image, start).ok()?;
    Some(image)
}

/// The id of [`running_vdso`].
pub fn of_running_vdso() -> Option<BuildId> {
    from_elf(&running_vdso()?)
}
