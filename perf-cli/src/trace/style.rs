//! The ways to show one argument of a system call.

use perf_analysis::Roster;

use super::architecture::Architecture;
use super::constants::Set;
use crate::text::{Hex, put};

const AT_FDCWD: i32 = -100;

#[derive(Clone, Copy)]
pub enum Style {
    Long,
    Int,
    Hex,
    Pointer,
    /// A pointer to a file's name.
    Path,
    /// A descriptor of a directory.
    Directory,
    Pid,
    Access,
    /// The name of a set, and the set.
    Named(&'static str, &'static Set),
    /// A constant in the bits of a mask, and flags in the others.
    Split(u32, &'static Set, &'static Set),
    Ioctl,
    Bitset,
    /// One of those whose meaning another argument gives.
    Dependent(Dependent),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dependent {
    Fcntl,
    Prctl,
    Protocol,
    /// A pointer that `clone` uses only with one of these flags.
    Clone(u64),
}

impl Style {
    /// What a word of `signatures.txt` stands for, if that is known for the architecture.
    pub fn named(word: &'static str, architecture: &Architecture) -> Option<Self> {
        let set = |name| Set::find(name, architecture);
        let split = |mask, flags| Some(Self::Split(mask, set(word)?, set(flags)?));
        let with_flags = |names: &[&str]| {
            let bits = names.iter().map(|name| Some(set("clone")?.value(name)));
            Some(Self::Dependent(Dependent::Clone(
                bits.sum::<Option<u64>>()?,
            )))
        };
        Some(match word {
            "long" => Self::Long,
            "int" => Self::Int,
            "hex" => Self::Hex,
            "ptr" => Self::Pointer,
            "path" => Self::Path,
            "at" => Self::Directory,
            "pid" => Self::Pid,
            "access" => Self::Access,
            "ioctl" => Self::Ioctl,
            "bitset" => Self::Bitset,
            "futex" => split(0x7f, "futex_flags")?,
            "policy" => split(0xff, "policy_flags")?,
            "socket" => split(0xf, "socket_flags")?,
            "fcntl_arg" => Self::Dependent(Dependent::Fcntl),
            "prctl_arg" => Self::Dependent(Dependent::Prctl),
            "protocol" => Self::Dependent(Dependent::Protocol),
            "parent_tid" => with_flags(&["PARENT_SETTID"])?,
            "child_tid" => with_flags(&["CHILD_SETTID", "CHILD_CLEARTID"])?,
            "tls" => with_flags(&["SETTLS"])?,
            _ => Self::Named(word, set(word)?),
        })
    }
}

/// What it takes to write a value in any style.
#[derive(Clone, Copy)]
pub struct Pen<'a> {
    pub architecture: &'a Architecture,
    pub roster: &'a Roster,
    /// Whether constants keep their prefixes.
    pub prefixed: bool,
    /// Whether the id of a thread that has exited still gets its name.
    pub names_exited: bool,
}

impl Pen<'_> {
    fn affix(&self, text: &'static str) -> &'static str {
        if self.prefixed { text } else { "" }
    }

    pub fn write(&self, out: &mut Vec<u8>, style: Style, value: u64) {
        let word = self.architecture.unsigned(value);
        match style {
            Style::Long | Style::Dependent(_) => put!(out, self.architecture.signed(value)),
            Style::Directory if value as i32 == AT_FDCWD => put!(out, self.affix("AT_FD"), "CWD"),
            Style::Int | Style::Directory => put!(out, value as i32),
            Style::Pointer | Style::Path if word == 0 => put!(out, "NULL"),
            Style::Hex | Style::Pointer | Style::Path => put!(out, Hex(word)),
            Style::Pid => self.pid(out, value as i32),
            Style::Access => self.access(out, value as u32),
            Style::Named(name, set) => self.named(out, name, set, value as u32),
            Style::Split(mask, constants, flags) => {
                constants.write(out, value & u64::from(mask), self.prefixed);
                if value as u32 & !mask != 0 {
                    out.push(b'|');
                    flags.write(out, value & u64::from(!mask), self.prefixed);
                }
            }
            Style::Ioctl => self.ioctl(out, value as u32),
            Style::Bitset if value as u32 == u32::MAX => {
                put!(out, self.affix("FUTEX_BITSET_"), "MATCH_ANY")
            }
            Style::Bitset => put!(out, Hex((value as u32).into())),
        }
    }

    fn pid(&self, out: &mut Vec<u8>, tid: i32) {
        put!(out, tid);
        let thread = self.roster.find(tid).map(|index| &self.roster[index]);
        if let Some(thread) = thread
            && tid > 0
            && thread.has_name
            && (self.names_exited || !thread.exited)
        {
            put!(out, " (", thread.comm, ")");
        }
    }

    fn access(&self, out: &mut Vec<u8>, mode: u32) {
        let letters = [
            ("F", mode == 0),
            ("R", mode & 4 != 0),
            ("W", mode & 2 != 0),
            ("X", mode & 1 != 0),
        ];
        let letters = letters.into_iter().filter(|(_, is_set)| *is_set);
        for (index, (letter, _)) in letters.enumerate() {
            put!(
                out,
                self.affix(if index > 0 { "|" } else { "" }),
                letter,
                self.affix("_OK")
            );
        }
        if mode & !7 != 0 {
            put!(out, "|", Hex((mode & !7).into()));
        }
    }

    fn named(&self, out: &mut Vec<u8>, name: &str, set: &Set, mut value: u32) {
        const ACCESS_MODE: u32 = 3;
        /// What `mount` once required in the high half of its flags.
        const MOUNT_MAGIC: u32 = 0xc0ed;
        match name {
            "open" if value & ACCESS_MODE == 0 => {
                put!(out, self.affix("O_"), "RDONLY");
                if value == 0 {
                    return;
                }
                out.push(b'|');
            }
            "mount" if value >> 16 == MOUNT_MAGIC => value &= 0xffff,
            "signal" if set.name(value.into()).is_none() => return put!(out, Hex(value.into())),
            _ => {}
        }
        set.write(out, value.into(), self.prefixed);
    }

    /// A request by its name, or else as its direction, type, number and size.
    fn ioctl(&self, out: &mut Vec<u8>, request: u32) {
        let [number, kind, ..] = request.to_le_bytes();
        let is_powerpc = self.architecture.variants.contains(&"powerpc");
        let set = match kind {
            b'T' if !is_powerpc => "ioctl_tty",
            b'$' => "ioctl_perf",
            b'd' => "ioctl_drm",
            0xae => "ioctl_kvm",
            _ => "",
        };
        let set = Set::find(set, self.architecture);
        if let Some(name) = set.and_then(|set| set.name(number.into())) {
            return put!(out, name);
        }
        let (size, reads, writes) = match is_powerpc || self.architecture.has_own_numbers() {
            true => (request >> 16 & 0x1fff, request >> 30 & 1, request >> 31),
            false => (request >> 16 & 0x3fff, request >> 31, request >> 30 & 1),
        };
        let prefix = self.affix("_IOC_");
        match (reads, writes) {
            (0, 0) => put!(out, "(", prefix, "NONE"),
            (_, 0) => put!(out, "(", prefix, "READ"),
            (0, _) => put!(out, "(", prefix, "WRITE"),
            _ => put!(out, "(", prefix, "READ|", prefix, "WRITE"),
        }
        put!(
            out,
            ", ",
            Hex(kind.into()),
            ", ",
            Hex(number.into()),
            ", ",
            Hex(size.into()),
            ")"
        );
    }
}
