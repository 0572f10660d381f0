//! Where the bytes of the traced code come from.

/// Bytes that lay together in memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Region<'a> {
    /// Regions with the same id, start and length must have the same bytes.
    pub id: u64,
    /// The address of the first byte.
    pub start: u64,
    /// The bytes. There are none if something was mapped that cannot be read now.
    pub bytes: &'a [u8],
}

impl<'a> Region<'a> {
    /// The `bytes` from `start` on.
    pub fn new(id: u64, start: u64, bytes: &'a [u8]) -> Self {
        Self { id, start, bytes }
    }

    /// The bytes from `address` on, if there are any.
    pub fn bytes_from(&self, address: u64) -> Option<&'a [u8]> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        self.bytes.get(offset..).filter(|rest| !rest.is_empty())
    }
}

/// An address space, for as long as it is the one in use.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Space {
    /// Spaces with the same id must have the same regions.
    pub id: u64,
    /// The value of the time stamp counter from which another may be in use.
    pub until: u64,
}

impl Space {
    /// The space with this `id`, which is in use before the time `until`.
    pub fn new(id: u64, until: u64) -> Self {
        Self { id, until }
    }
}

/// The traced code. What is decoded from it is remembered, so it is seldom asked.
pub trait Code {
    /// The region that holds `address` in the selected space.
    fn region(&self, address: u64) -> Option<Region<'_>>;

    /// Selects the space that was in use at this value of the time stamp counter.
    ///
    /// `None` says that it is not known yet, and makes the decoder [wait](crate::Stop::Waiting).
    fn select(&mut self, _time: u64) -> Option<Space> {
        Some(Space::new(0, u64::MAX))
    }
}

/// One address space that never changes.
impl Code for &[Region<'_>] {
    fn region(&self, address: u64) -> Option<Region<'_>> {
        let mut regions = self.iter().copied();
        regions.find(|region| region.bytes_from(address).is_some())
    }
}
