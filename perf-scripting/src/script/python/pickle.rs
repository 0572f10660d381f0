//! Writing Python's pickle format, of which only the opcodes that make plain data are used.

use foldhash::HashMap;

/// The texts are forgotten between batches once there are this many.
const MAX_TEXTS: usize = 1 << 16;

pub const MARK: u8 = b'(';
pub const LIST: u8 = b'l';
pub const STOP: u8 = b'.';
const TUPLE: u8 = b't';
const DICT: u8 = b'd';
const NONE: u8 = b'N';
const TRUE: u8 = 0x88;
const FALSE: u8 = 0x89;
const INT_1: u8 = b'K';
const INT_4: u8 = b'J';
const LONG: u8 = 0x8a;
const TEXT: u8 = b'X';
const BYTES: u8 = b'B';
const BYTE_ARRAY: u8 = 0x96;
const REMEMBER: u8 = 0x94;
const RECALL_1: u8 = b'h';
const RECALL_4: u8 = b'j';

/// The texts that a batch has already made objects of. Only texts are shared: a script may change
/// any list or dictionary that it is given.
#[derive(Default)]
pub struct Memo {
    /// The last batch that had a text, and its index there.
    texts: HashMap<Box<[u8]>, (u64, u32)>,
    batch: u64,
    count: u32,
}

pub struct Pickle<'a> {
    memo: &'a mut Memo,
    out: &'a mut Vec<u8>,
}

impl<'a> Pickle<'a> {
    #[inline]
    pub fn new(memo: &'a mut Memo, out: &'a mut Vec<u8>) -> Self {
        if out.is_empty() {
            (memo.batch, memo.count) = (memo.batch + 1, 0);
            if memo.texts.len() > MAX_TEXTS {
                memo.texts.clear();
            }
        }
        Self { memo, out }
    }

    #[inline]
    fn put(&mut self, opcode: u8, operand: &[u8]) -> &mut Self {
        self.out.push(opcode);
        self.out.extend_from_slice(operand);
        self
    }

    /// Starts a tuple, a list, or the keys and values of a dictionary.
    #[inline]
    pub fn open(&mut self) -> &mut Self {
        self.put(MARK, &[])
    }

    #[inline]
    pub fn tuple(&mut self) -> &mut Self {
        self.put(TUPLE, &[])
    }

    #[inline]
    pub fn list(&mut self) -> &mut Self {
        self.put(LIST, &[])
    }

    #[inline]
    pub fn dict(&mut self) -> &mut Self {
        self.put(DICT, &[])
    }

    pub fn none(&mut self) -> &mut Self {
        self.put(NONE, &[])
    }

    pub fn truth(&mut self, value: bool) -> &mut Self {
        self.put(if value { TRUE } else { FALSE }, &[])
    }

    /// Any value of 64 bits, with or without a sign.
    #[inline]
    pub fn number(&mut self, value: impl Into<i128>) -> &mut Self {
        let value = value.into();
        if let Ok(small) = u8::try_from(value) {
            self.put(INT_1, &[small])
        } else if let Ok(medium) = i32::try_from(value) {
            self.put(INT_4, &medium.to_le_bytes())
        } else {
            self.put(LONG, &[9])
                .out
                .extend_from_slice(&value.to_le_bytes()[..9]);
            self
        }
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.put(BYTES, &(bytes.len() as u32).to_le_bytes());
        self.out.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn byte_array(&mut self, bytes: &[u8]) -> &mut Self {
        self.put(BYTE_ARRAY, &(bytes.len() as u64).to_le_bytes());
        self.out.extend_from_slice(bytes);
        self
    }

    /// A `str`. Bytes that are no UTF-8 become the surrogates that Python uses for file names.
    #[inline]
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        let (text, memo) = (text.as_ref(), &mut *self.memo);
        let fresh = (memo.batch, memo.count);
        match memo.texts.get_mut(text) {
            Some(&mut (batch, index)) if batch == memo.batch => {
                return match u8::try_from(index) {
                    Ok(index) => self.put(RECALL_1, &[index]),
                    Err(_) => self.put(RECALL_4, &index.to_le_bytes()),
                };
            }
            Some(stale) => *stale = fresh,
            None => _ = memo.texts.insert(text.into(), fresh),
        }
        memo.count += 1;
        self.new_text(text).put(REMEMBER, &[])
    }

    /// The same for a text that is unlikely to come again.
    pub fn new_text(&mut self, text: &[u8]) -> &mut Self {
        let start = self.put(TEXT, &[0; 4]).out.len();
        for chunk in text.utf8_chunks() {
            self.out.extend_from_slice(chunk.valid().as_bytes());
            for byte in chunk.invalid() {
                self.out
                    .extend([0xed, 0xb0 | byte >> 6, 0x80 | byte & 0x3f]);
            }
        }
        let length = (self.out.len() - start) as u32;
        self.out[start - 4..start].copy_from_slice(&length.to_le_bytes());
        self
    }

    /// Brings back the object that was made last, wherever [`recall`](Self::recall) is given
    /// the result.
    pub fn remember(&mut self) -> u32 {
        self.put(REMEMBER, &[]).memo.count += 1;
        self.memo.count - 1
    }

    pub fn recall(&mut self, index: u32) -> &mut Self {
        self.put(RECALL_4, &index.to_le_bytes())
    }
}
