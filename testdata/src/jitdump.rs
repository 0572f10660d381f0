//! Writing jitdump files, for the cases that no runtime makes on demand.

/// The bytes of a jitdump file for x86-64 and process 7, one record after another.
#[derive(Clone, Debug)]
#[must_use]
pub struct JitDumpFile {
    /// The file so far.
    pub bytes: Vec<u8>,
    big_endian: bool,
    time: u64,
    functions: u64,
}

impl JitDumpFile {
    /// A header with this time and these flags. V8 can be told by its `padding`.
    pub fn with_header(big_endian: bool, padding: u32, time: u64, flags: u64) -> Self {
        let mut file = Self {
            bytes: Vec::new(),
            big_endian,
            time,
            functions: 0,
        };
        let words = file.words(&[0x4a69_5444, 1, 40, 62, padding, 7]);
        file.bytes = [words, file.longs(&[time, flags])].concat();
        file
    }

    /// A little-endian header with this time.
    pub fn new(time: u64) -> Self {
        Self::with_header(false, 0, time, 0)
    }

    /// Sets the time of the next records.
    pub fn at(self, time: u64) -> Self {
        Self { time, ..self }
    }

    /// A function, whose number is how many came before it.
    pub fn load(mut self, address: u64, code: &[u8], name: impl AsRef<[u8]>) -> Self {
        let fields = self.longs(&[address, address, code.len() as u64, self.functions]);
        let body = [&self.words(&[7, 7]), &fields, name.as_ref(), b"\0", code].concat();
        self.functions += 1;
        self.record(0, &body)
    }

    /// The function with this number moves.
    pub fn shift(self, number: u64, from: u64, to: u64, size: u64) -> Self {
        let body = [
            self.words(&[7, 7]),
            self.longs(&[to, from, to, size, number]),
        ];
        self.record(1, &body.concat())
    }

    /// The address, line and file of each line of the function that will be loaded at `address`.
    pub fn lines(self, address: u64, lines: &[(u64, u32, &[u8])]) -> Self {
        let mut body = self.longs(&[address, lines.len() as u64]);
        for &(address, line, file) in lines {
            body.extend(
                [
                    &self.longs(&[address]),
                    &self.words(&[line, 0]),
                    file,
                    b"\0",
                ]
                .concat(),
            );
        }
        body.resize(body.len().next_multiple_of(8), 0);
        self.record(2, &body)
    }

    /// The unwind data of the next function.
    pub fn unwinding(self, frames: &[u8], header: &[u8], mapped_size: u64) -> Self {
        let size = (frames.len() + header.len()) as u64;
        let fields = self.longs(&[size, header.len() as u64, mapped_size]);
        self.record(4, &[&fields, frames, header].concat())
    }

    /// A record of any type.
    pub fn record(mut self, kind: u32, body: &[u8]) -> Self {
        let prefix = [
            self.words(&[kind, 16 + body.len() as u32]),
            self.longs(&[self.time]),
        ];
        self.bytes.extend(prefix.concat());
        self.bytes.extend(body);
        self
    }

    fn words(&self, words: &[u32]) -> Vec<u8> {
        let encode = if self.big_endian {
            u32::to_be_bytes
        } else {
            u32::to_le_bytes
        };
        words.iter().copied().flat_map(encode).collect()
    }

    fn longs(&self, longs: &[u64]) -> Vec<u8> {
        let encode = if self.big_endian {
            u64::to_be_bytes
        } else {
            u64::to_le_bytes
        };
        longs.iter().copied().flat_map(encode).collect()
    }
}
