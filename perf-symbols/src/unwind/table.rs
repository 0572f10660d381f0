//! All that one binary says about its frames.

use std::fmt;
use std::sync::{LazyLock, Mutex, PoisonError};

use perf_buildid::archive::Key;

use super::cfi::{self, Cfi};
use super::{Architecture, Rule, exidx, patterns};
use crate::elf::{Elf, Loaded};
use crate::{Dialect, Miss};

/// How far the code at a program's entry point reaches.
const ENTRY_SIZE: u64 = 128;

/// Why a table has no rule for an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoRule {
    /// Nothing describes the code there.
    Absent,
    /// Nothing does, but it is at or just after the entry point, where a stack is likely to begin.
    Entry,
    /// What should describe it cannot be read: see [`UnwindTable::fault`].
    Damaged,
}

type Later<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

/// The unwind information of a program or a library.
pub struct UnwindTable {
    architecture: Architecture,
    /// What the loader was asked for.
    key: Key,
    file: Loaded,
    knows_stubs: bool,
    eh_frame: Option<Cfi>,
    /// It may be in a debug file, and is only looked for when an address needs it.
    debug_frame: Later<Result<Option<Cfi>, Miss>>,
    /// Of the faults met so far, that at the lowest address, whichever thread met it.
    fault: Mutex<Option<(u64, Miss)>>,
}

impl UnwindTable {
    /// The table of the file with the code. `debug_file` finds another that has `.debug_frame`.
    pub(crate) fn new(
        key: Key,
        dialect: Dialect,
        file: Elf,
        debug_file: impl FnOnce() -> Option<Elf> + Send + 'static,
    ) -> Result<Self, Miss> {
        let loaded = Loaded::new(file.clone());
        let Some(architecture) = loaded.architecture() else {
            return Err(Miss::NoDebugInfo { path: file.path });
        };
        let size = loaded.address_size();
        let header = loaded.eh_frame_header();
        // A file without section headers has only this way to its entries.
        let by_header = || {
            let (start, bytes) = header.as_ref()?;
            let address = cfi::eh_frame_address(*start, bytes, size)?;
            Some((address, loaded.bytes_from(address)?))
        };
        let eh_frame = loaded.eh_frame().or_else(by_header);
        let debug_frame = move || {
            let separate = || debug_file()?.debug_section(".debug_frame");
            let bytes = file
                .debug_section(".debug_frame")
                .or_else(separate)
                .transpose()?;
            Ok(bytes.map(|bytes| Cfi::new(architecture, size, bytes, None, None)))
        };
        Ok(Self {
            architecture,
            eh_frame: eh_frame
                .map(|(address, bytes)| Cfi::new(architecture, size, bytes, Some(address), header)),
            // For s390x, perf 6.1 has only libdw, which ends a stack in a PLT.
            knows_stubs: (dialect, architecture) != (Dialect::V6_1, Architecture::S390x),
            key,
            file: loaded,
            debug_frame: LazyLock::new(Box::new(debug_frame)),
            fault: Mutex::default(),
        })
    }

    pub(crate) fn origin(&self) -> (&Key, &Elf) {
        (&self.key, &self.file.file)
    }

    /// As [`SymbolTable::changed_file`](crate::SymbolTable::changed_file).
    pub fn changed_file(&self) -> Option<&std::path::Path> {
        self.file.file.contents.changed_file()
    }

    /// The architecture of the code.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// The rule at an offset in the file. It costs a microsecond or so, and is worth keeping.
    ///
    /// For a frame that was `interrupted`, the offset is that of its next instruction. For one that
    /// made a call it is one less than the return address, which may belong to another function.
    pub fn rule(&self, offset: u64, interrupted: bool) -> Result<Rule, NoRule> {
        let file = &self.file;
        let address = file.virtual_address(offset).ok_or(NoRule::Absent)?;
        let (before, after) = file.code_around(offset);
        let next = after.get(usize::from(!interrupted)..).unwrap_or_default();
        // Even where a trampoline is described, it is not always described rightly.
        if let Some(rule) = patterns::signal_return(self.architecture, next) {
            return Ok(rule);
        }
        match self.described(address) {
            Err(NoRule::Absent) => {}
            found => return found,
        }
        if self.knows_stubs && file.is_stub(address) {
            return Ok(patterns::stub(self.architecture, before, after));
        }
        if let Some(index) = file.exception_index() {
            let rule = exidx::rule(file, &index, address);
            let damaged = |_| self.damaged(address, ".ARM.exidx", &"malformed entry");
            if let Some(rule) = rule.map_err(damaged)? {
                return Ok(rule);
            }
        }
        let edge =
            || patterns::frame_edge(self.architecture, before, after).filter(|_| interrupted);
        // The dynamic linker's entry point has no description, nor has musl's.
        match file.entry().map(|entry| address.wrapping_sub(entry)) {
            Some(0) => Ok(Rule::outermost()),
            Some(..ENTRY_SIZE) => edge().ok_or(NoRule::Entry),
            _ => edge().ok_or(NoRule::Absent),
        }
    }

    /// The rule from call frame information.
    fn described(&self, address: u64) -> Result<Rule, NoRule> {
        let look_in = |section: Option<&Cfi>| {
            let section = section.ok_or(NoRule::Absent)?;
            let damaged = |error| self.damaged(address, section.name(), &error);
            section
                .rule(address)
                .map_err(damaged)?
                .ok_or(NoRule::Absent)
        };
        match look_in(self.eh_frame.as_ref()) {
            Err(NoRule::Absent) => match &*self.debug_frame {
                Ok(section) => look_in(section.as_ref()),
                Err(miss) => Err(self.note(address, miss.clone())),
            },
            found => found,
        }
    }

    fn damaged(&self, address: u64, section: &str, cause: &dyn fmt::Display) -> NoRule {
        let cause = format!("{section}, for address {address:#x}: {cause}");
        self.note(address, Miss::corrupt(&self.file.file.path, cause))
    }

    fn note(&self, address: u64, miss: Miss) -> NoRule {
        let mut fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        if fault.as_ref().is_none_or(|(lowest, _)| address < *lowest) {
            *fault = Some((address, miss));
        }
        NoRule::Damaged
    }

    /// What was wrong with the information, if any [`rule`](Self::rule) so far was damaged.
    pub fn fault(&self) -> Option<Miss> {
        let fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        fault.as_ref().map(|(_, miss)| miss.clone())
    }
}

impl fmt::Debug for UnwindTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = f.debug_struct("UnwindTable");
        table
            .field("path", &self.file.file.path)
            .finish_non_exhaustive()
    }
}
