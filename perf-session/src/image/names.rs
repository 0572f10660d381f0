//! What the path of a mapping says about it.

/// The name of the kernel's image. Its mapping's path adds the name of a symbol.
pub(super) const KERNEL: &[u8] = b"[kernel.kallsyms]";

pub(crate) fn is_kernel_mapping(path: &[u8]) -> bool {
    // The oldest files have the symbol inside the brackets.
    path.starts_with(&KERNEL[..KERNEL.len() - 1])
}

pub(super) fn base_name(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| *byte == b'/')
        .find(|part| !part.is_empty())
        .unwrap_or(path)
}

/// The name of the module in this file: `[a_b]` for `dir/a-b.ko.xz`.
pub(super) fn module_name(path: &[u8]) -> Option<Vec<u8>> {
    let name = base_name(path);
    if name.starts_with(b"[") {
        let builtin =
            is_kernel_mapping(name) || name.starts_with(b"[vdso") || name == b"[vsyscall]";
        return (!builtin).then(|| name.to_vec());
    }
    const ENDINGS: [&[u8]; 4] = [b".ko", b".ko.gz", b".ko.xz", b".ko.zst"];
    let stem = ENDINGS
        .iter()
        .find_map(|ending| name.strip_suffix(*ending))?;
    let stem = stem
        .iter()
        .map(|byte| if *byte == b'-' { b'_' } else { *byte });
    Some([b'['].into_iter().chain(stem).chain([b']']).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_are_named_as_the_kernel_names_them() {
        let name =
            |path: &str| module_name(path.as_bytes()).map(|name| String::from_utf8(name).unwrap());
        assert_eq!(
            name("/lib/modules/6.1/snd-hda.ko.zst").unwrap(),
            "[snd_hda]"
        );
        assert_eq!(name("[ext4]").unwrap(), "[ext4]");
        assert_eq!(name("[kernel.kallsyms]"), None);
        assert_eq!(name("/boot/vmlinux-6.1"), None);
    }
}
