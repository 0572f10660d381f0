//! The id itself.

use std::fmt;

/// Recordings have room for this many bytes of an id.
const RECORDED_LEN: usize = 20;

/// The build id of a binary: any number of bytes, not all of them zero.
///
/// `==` compares bytes. Use [`matches`](Self::matches) when one side comes from a recording.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BuildId(Box<[u8]>);

impl BuildId {
    /// Returns `None` if `bytes` is empty or all zeros, which is how recordings say "no id".
    pub fn new(bytes: &[u8]) -> Option<Self> {
        (!is_zero(bytes)).then(|| Self(bytes.into()))
    }

    /// Parses hexadecimal digits in either case, two for each byte.
    pub fn from_hex(text: &str) -> Option<Self> {
        let (pairs, []) = text.as_bytes().as_chunks() else {
            return None;
        };
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let byte = |&[high, low]: &[u8; 2]| Some((digit(high)? << 4 | digit(low)?) as u8);
        Self::new(&pairs.iter().map(byte).collect::<Option<Vec<u8>>>()?)
    }

    /// The bytes of the id.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether both ids name one binary, given that a recording pads a short id with zeros to
    /// 20 bytes and cuts a long one there. The order of the two does not matter.
    pub fn matches(&self, other: &Self) -> bool {
        let (short, long) = if self.0.len() <= other.0.len() {
            (&self.0, &other.0)
        } else {
            (&other.0, &self.0)
        };
        long.strip_prefix(&**short).is_some_and(|rest| {
            rest.is_empty()
                || short.len() == RECORDED_LEN
                || (long.len() == RECORDED_LEN && is_zero(rest))
        })
    }

    /// The id as a recording holds it: its first 20 bytes.
    pub fn recorded(&self) -> Self {
        Self::new(&self.0[..self.0.len().min(RECORDED_LEN)]).unwrap_or_else(|| self.clone())
    }

    /// The id, then the other forms under which a cache or a debug directory may hold it.
    pub fn spellings(&self) -> impl Iterator<Item = Self> {
        /// MD5 and UUID ids, and the 64-bit hashes that lld writes by default.
        const SHORT_LENS: [usize; 2] = [16, 8];
        let resized = [RECORDED_LEN]
            .into_iter()
            .chain(SHORT_LENS)
            .filter_map(move |len| {
                let mut bytes = self.0.to_vec();
                bytes.resize(len, 0);
                Self::new(&bytes).filter(|other| other != self && other.matches(self))
            });
        std::iter::once(self.clone()).chain(resized)
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex: String = self.0.iter().map(|byte| format!("{byte:02x}")).collect();
        f.pad(&hex)
    }
}

impl fmt::Debug for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BuildId({self})")
    }
}
