//! Values that several packets carry.

/// An address, less the high bits that it shares with the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ip {
    pub(super) bits: u64,
    pub(super) form: u8,
}

const SIGN_EXTENDED: u8 = 3;
const WHOLE: u8 = 6;

impl Ip {
    /// No address, as when a branch leaves what is traced.
    pub const SUPPRESSED: Self = Self { bits: 0, form: 0 };

    /// The bytes that follow the header, for each form. Forms 5 and 7 are reserved.
    pub(super) const SIZES: [u8; 8] = [0, 2, 4, 6, 6, 0, 8, 0];

    /// The shortest way to write `address` after `last`.
    pub fn compress(address: u64, last: u64) -> Self {
        [1, 2, SIGN_EXTENDED, 4]
            .into_iter()
            .map(|form| Self {
                bits: address & mask(form),
                form,
            })
            .find(|ip| ip.expand(last) == Some(address))
            .unwrap_or(Self::whole(address))
    }

    /// All 64 bits of `address`.
    pub const fn whole(address: u64) -> Self {
        Self {
            bits: address,
            form: WHOLE,
        }
    }

    /// The address, given the last one that the trace held (0 after a PSB).
    #[inline(always)]
    pub fn expand(self, last: u64) -> Option<u64> {
        match self.form {
            0 => None,
            SIGN_EXTENDED => Some((((self.bits << 16) as i64) >> 16) as u64),
            form => Some(last & !mask(form) | self.bits),
        }
    }

    /// The bits that the packet holds, unless the address is suppressed.
    #[inline]
    pub fn bits(self) -> Option<u64> {
        (self.form != 0).then_some(self.bits)
    }

    /// Whether the address can be known without the one before.
    #[inline]
    pub(crate) fn stands_alone(self) -> bool {
        matches!(self.form, SIGN_EXTENDED | WHOLE)
    }
}

/// The bits of an address that a form holds.
#[inline(always)]
pub(super) fn mask(form: u8) -> u64 {
    const MASKS: [u64; 8] = [
        0,
        0xffff,
        0xffff_ffff,
        u64::MAX >> 16,
        u64::MAX >> 16,
        0,
        u64::MAX,
        0,
    ];
    MASKS[usize::from(form & 7)]
}

/// The outcomes of up to 47 branches. A set bit is a branch that was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tnt {
    bits: u64,
    len: u8,
}

impl Tnt {
    /// The most outcomes in a short packet.
    pub(crate) const SHORT: u32 = 6;
    /// The most outcomes in a long packet.
    pub(crate) const LONG: u32 = 47;

    /// The low `len` of `bits`, the oldest highest. `None` if no packet holds that many.
    pub fn new(bits: u64, len: u32) -> Option<Self> {
        (len <= Self::LONG).then(|| Self {
            bits: bits & ((1 << len) - 1),
            len: len as u8,
        })
    }

    /// The bits below the highest one that is set.
    #[inline(always)]
    pub(super) fn below_stop(marked: u64) -> Self {
        let len = (marked | 1).ilog2();
        Self {
            bits: marked & !(1 << len),
            len: len as u8,
        }
    }

    /// The outcomes, the newest in bit 0. Bits from [`len`](Self::len) up are zero.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// How many outcomes there are.
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.len.into()
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The outcomes, oldest first.
    pub fn outcomes(self) -> impl Iterator<Item = bool> {
        (0..self.len)
            .rev()
            .map(move |bit| self.bits >> bit & 1 != 0)
    }
}

/// The size of the values in a PEBS block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemSize {
    /// Four bytes.
    Four = 4,
    /// Eight bytes.
    Eight = 8,
}
