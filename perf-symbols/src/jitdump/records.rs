//! The header and the records, as `jitdump-specification.txt` in perf's documentation has them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use gimli::{EndianSlice, Reader, RunTimeEndian};

use super::{JitPlacement, Parts, Unwinding};

const MAGIC: u32 = 0x4a69_5444;
/// The specification is at version 2 but asks for 1 in the header, and both are met.
const LAST_VERSION: u32 = 2;
const HEADER_SIZE: usize = 40;
const ARCH_TIMESTAMP: u64 = 1;
const V8_PADDING: u32 = 0xdead_beef;
const PREFIX_SIZE: usize = 16;

const LOAD: u32 = 0;
const MOVE: u32 = 1;
const DEBUG_INFO: u32 = 2;
const UNWINDING_INFO: u32 = 4;

pub(super) type Fields<'a> = EndianSlice<'a, RunTimeEndian>;

pub(super) struct Header {
    pub endian: RunTimeEndian,
    pub machine: u16,
    pub pid: u32,
    pub created: u64,
    pub counts_cycles: bool,
    pub is_v8: bool,
    size: usize,
}

impl Header {
    pub fn parse(file: &[u8]) -> Result<Self, String> {
        let endian = match file.first_chunk() {
            Some(magic) if *magic == MAGIC.to_be_bytes() => RunTimeEndian::Big,
            Some(magic) if *magic != MAGIC.to_le_bytes() => return Err("not a jitdump file".into()),
            _ => RunTimeEndian::Little,
        };
        let cut = |_| "the header is cut short; a runtime may write it only as it exits";
        let mut fields = Fields::new(file, endian);
        let mut word = || fields.read_u32().map_err(cut);
        let [_, version, size, machine, padding, pid] =
            [word()?, word()?, word()?, word()?, word()?, word()?];
        let mut long = || fields.read_u64().map_err(cut);
        let [created, flags] = [long()?, long()?];
        if version > LAST_VERSION {
            return Err(format!(
                "version {version} of the jitdump format is not known"
            ));
        }
        if flags & !ARCH_TIMESTAMP != 0 {
            return Err(format!("the header has unknown flags {flags:#x}"));
        }
        if !(HEADER_SIZE..=file.len()).contains(&(size as usize)) {
            return Err(format!("the header cannot have {size} bytes"));
        }
        Ok(Self {
            endian,
            machine: machine as u16,
            pid,
            created,
            counts_cycles: flags & ARCH_TIMESTAMP != 0,
            is_v8: padding == V8_PADDING,
            size: size as usize,
        })
    }
}

/// What one pass over the records finds.
#[derive(Default)]
pub(super) struct Index {
    pub functions: Vec<Parts>,
    pub placements: Vec<JitPlacement>,
    pub is_torn: bool,
    /// The offset of the first bad record, and what is wrong with it.
    pub damage: Option<(usize, &'static str)>,
}

impl Index {
    pub fn read(file: &[u8], header: &Header) -> Self {
        let mut pass = Pass::default();
        let mut start = header.size;
        while start < file.len() {
            let Some((kind, size, time)) = prefix(Fields::new(&file[start..], header.endian))
            else {
                pass.index.is_torn = true;
                break;
            };
            if size < PREFIX_SIZE {
                // A file that was grown ahead of its writer ends in zeros.
                pass.index.is_torn = file[start..].iter().all(|byte| *byte == 0);
                if !pass.index.is_torn {
                    pass.spoil(start, "is too small to be one, and hides those after it");
                }
                break;
            }
            let body = Body {
                fields: Fields::new(&file[start + PREFIX_SIZE..start + size], header.endian),
                end: start + size,
            };
            if pass.add(kind, time, body).is_none() {
                pass.spoil(start, "is smaller than its contents");
            }
            start += size;
        }
        // Threads read the clock before they take their turn at the file.
        pass.index.placements.sort_by_key(|it| it.time);
        pass.index
    }
}

/// The type, size and time of the record at the start of `rest`, if all of it is there.
fn prefix(mut rest: Fields<'_>) -> Option<(u32, usize, u64)> {
    let left = rest.len();
    let (kind, size) = (rest.read_u32().ok()?, rest.read_u32().ok()? as usize);
    let time = rest.read_u64().ok()?;
    (size <= left).then_some((kind, size, time))
}

/// The unread part of a record.
struct Body<'a> {
    fields: Fields<'a>,
    /// The file offset of its end.
    end: usize,
}

impl Body<'_> {
    fn longs<const N: usize>(&mut self) -> Option<[u64; N]> {
        let mut longs = [0; N];
        for long in &mut longs {
            *long = self.fields.read_u64().ok()?;
        }
        Some(longs)
    }

    fn rest(&self) -> Range<usize> {
        self.end - self.fields.len()..self.end
    }

    fn take(&mut self, size: u64) -> Option<Range<usize>> {
        let start = self.rest().start;
        self.fields.skip(size.try_into().ok()?).ok()?;
        Some(start..self.rest().start)
    }
}

#[derive(Default)]
struct Pass {
    index: Index,
    /// Lines that wait for their function, by its address. LLVM writes a whole module's first.
    lines: HashMap<u64, Range<usize>>,
    unwinding: Option<Unwinding>,
    /// The index of the latest function with each of the compiler's numbers.
    numbered: HashMap<u64, u32>,
}

impl Pass {
    fn spoil(&mut self, offset: usize, cause: &'static str) {
        self.index.damage.get_or_insert((offset, cause));
    }

    fn add(&mut self, kind: u32, time: u64, mut body: Body<'_>) -> Option<()> {
        match kind {
            LOAD => self.load(time, body)?,
            MOVE => {
                let [_thread, _vma, _old, address, _size, number] = body.longs()?;
                if let Some(&function) = self.numbered.get(&number) {
                    self.place(time, address, function);
                }
            }
            DEBUG_INFO => {
                let [address] = body.longs()?;
                self.lines.insert(address, body.rest());
            }
            UNWINDING_INFO => {
                let [size, header_size, mapped_size] = body.longs()?;
                // The specification puts the header first, but perf and every writer put it last.
                self.unwinding = Some(Unwinding {
                    frames: body.take(size.checked_sub(header_size)?)?,
                    header: body.take(header_size)?,
                    mapped_size,
                });
            }
            _ => {}
        }
        Some(())
    }

    fn load(&mut self, time: u64, mut body: Body<'_>) -> Option<()> {
        let unwinding = self.unwinding.take();
        let [_thread, _vma, address, size, number] = body.longs()?;
        let lines = self.lines.remove(&address);
        let name_size = memchr::memchr(0, &body.fields)?;
        let name = body.take(name_size as u64)?;
        // As in perf, the code is the end of the record, so that padding may follow the name.
        let padding = (body.fields.len() as u64).checked_sub(size)?;
        body.take(Some(padding).filter(|it| *it > 0)?)?;
        if size > 0 {
            let function = u32::try_from(self.index.functions.len()).ok()?;
            self.index.functions.push(Parts {
                name,
                code: body.rest(),
                address,
                number,
                lines,
                rows: OnceLock::new(),
                unwinding,
            });
            self.numbered.insert(number, function);
            self.place(time, address, function);
        }
        Some(())
    }

    fn place(&mut self, time: u64, address: u64, function: u32) {
        self.index.placements.push(JitPlacement {
            time,
            address,
            function,
        });
    }
}
