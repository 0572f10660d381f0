//! One symbol, in 24 bytes.

/// Who can refer to a symbol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// Only its own object file.
    Local,
    /// Everyone.
    Global,
    /// Everyone, unless another definition exists.
    Weak,
    /// A binding particular to a system, such as GNU's "unique".
    Other,
}

/// What a symbol names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A place with no stated type, as in assembly.
    Label,
    /// Code.
    Function,
    /// Data. perf's reports add the offset to such a name.
    Object,
}

const BINDING_MASK: u32 = 0b11;
const KIND_SHIFT: u32 = 2;
const KIND_MASK: u32 = 0b11;
const ORDER_SHIFT: u32 = 8;

/// The most symbols that a table takes in.
pub(super) const MAX_SYMBOLS: u32 = 1 << (u32::BITS - ORDER_SHIFT);

/// A yes-or-no fact about an entry.
#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// The symbol, or an alias of it, is an indirect function.
    Indirect = 1 << 4,
    /// The name ends in `@plt`, which the demangler must not see.
    Stub = 1 << 5,
    /// An alias is equal in all but name, and the choice waits until the name is wanted.
    Tied = 1 << 6,
    /// An entry before this one reaches past its start.
    Overlapped = 1 << 7,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry {
    pub start: u64,
    pub end: u64,
    /// A position in the table's [`Names`](super::names::Names).
    pub name: u32,
    /// From the top: order of arrival, flags, kind and binding.
    bits: u32,
}

impl Entry {
    #[inline]
    pub fn new(start: u64, size: u64, name: u32, binding: Binding, kind: SymbolKind) -> Self {
        Self {
            start,
            end: start.saturating_add(size),
            name,
            bits: binding as u32 | (kind as u32) << KIND_SHIFT,
        }
    }

    pub fn function(start: u64, size: u64, name: u32) -> Self {
        Self::new(start, size, name, Binding::Global, SymbolKind::Function)
    }

    #[inline]
    pub fn binding(&self) -> Binding {
        use Binding::*;
        [Local, Global, Weak, Other][(self.bits & BINDING_MASK) as usize]
    }

    #[inline]
    pub fn kind(&self) -> SymbolKind {
        match self.bits >> KIND_SHIFT & KIND_MASK {
            0 => SymbolKind::Label,
            1 => SymbolKind::Function,
            _ => SymbolKind::Object,
        }
    }

    #[inline]
    pub fn has(&self, flag: Flag) -> bool {
        self.bits & flag as u32 != 0
    }

    #[inline]
    pub fn with(mut self, flag: Flag, on: bool) -> Self {
        self.bits = self.bits & !(flag as u32) | if on { flag as u32 } else { 0 };
        self
    }

    #[inline]
    pub(super) fn numbered(mut self, order: u32) -> Self {
        self.bits = self.bits & ((1 << ORDER_SHIFT) - 1) | order << ORDER_SHIFT;
        self
    }

    /// How many entries arrived before this one.
    #[inline]
    pub(super) fn order(&self) -> u32 {
        self.bits >> ORDER_SHIFT
    }

    /// Sorts by start, then by arrival.
    #[inline]
    pub(super) fn sort_key(&self) -> u128 {
        u128::from(self.start) << u64::BITS | u128::from(self.bits)
    }

    /// Whether a [`Symbol`](super::Symbol) made from either would differ only in name.
    #[inline]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.end, self.kind(), self.binding()) == (other.end, other.kind(), other.binding())
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// The end of the addresses that it names. An empty symbol still names its start.
    #[inline]
    pub(super) fn reach(&self) -> u64 {
        self.end.max(self.start.saturating_add(1))
    }

    #[inline]
    pub(super) fn covers(&self, address: u64) -> bool {
        (self.start..self.reach()).contains(&address)
    }
}
