//! The document that `perf data convert --to-json` writes.

use std::io::{self, Write};
use std::sync::Arc;

use bstr::ByteSlice;
use foldhash::HashMap;
use perf_format::{Feature, Metadata, SampleType};
use perf_session::{Frame, ImageId, Images, Item, Location, Resolver};

/// A JSON object that is being appended to `out`, with perf's tabs.
struct Object<'a> {
    out: &'a mut Vec<u8>,
    depth: usize,
    is_empty: bool,
}

fn new_line(out: &mut Vec<u8>, comma: bool, depth: usize) {
    out.extend_from_slice(&b",\n\t\t\t\t\t"[usize::from(!comma)..2 + depth]);
}

/// Bytes that are not UTF-8 become U+FFFD, since JSON has no way to hold them.
fn string(out: &mut Vec<u8>, text: &[u8]) {
    // Only its writer could fail, and a `Vec` does not.
    let _ = serde_json::to_writer(out, &*text.to_str_lossy());
}

impl<'a> Object<'a> {
    fn new(out: &'a mut Vec<u8>, depth: usize) -> Self {
        out.push(b'{');
        Self {
            out,
            depth,
            is_empty: true,
        }
    }

    fn key(&mut self, key: &str) -> &mut Vec<u8> {
        new_line(
            self.out,
            !std::mem::take(&mut self.is_empty),
            self.depth + 1,
        );
        string(self.out, key.as_bytes());
        self.out.extend_from_slice(b": ");
        self.out
    }

    fn number(&mut self, key: &str, value: impl itoa::Integer) {
        self.key(key)
            .extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
    }

    fn string(&mut self, key: &str, text: &[u8]) {
        string(self.key(key), text);
    }

    fn array<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Vec<u8>, T),
    ) {
        self.key(key).push(b'[');
        for (index, item) in items.into_iter().enumerate() {
            new_line(self.out, index > 0, self.depth + 2);
            write(self.out, item);
        }
        new_line(self.out, false, self.depth + 1);
        self.out.push(b']');
    }

    fn end(self) {
        new_line(self.out, false, self.depth);
        self.out.push(b'}');
    }
}

/// The members that name each function, since demangling and quoting are most of the work.
type Names = HashMap<(ImageId, u32), Vec<u8>>;

/// Turns samples into text for a [`Writer`]. Each worker needs its own.
pub struct Encoder {
    resolver: Resolver,
    frames: Vec<Frame>,
    names: Names,
    /// Whether any event has CPU numbers, once that is known.
    has_cpus: Option<bool>,
}

impl Encoder {
    /// An encoder for the items of the session that has these images.
    pub fn new(images: Arc<Images>) -> Self {
        Self {
            resolver: Resolver::new(images),
            frames: Vec::new(),
            names: Names::default(),
            has_cpus: None,
        }
    }

    /// Appends an item, if it is a sample. `fields` are further members: those of a tracepoint.
    pub fn sample<'a>(
        &mut self,
        item: &Item<'_>,
        fields: impl IntoIterator<Item = (&'a str, impl AsRef<[u8]>)>,
        out: &mut Vec<u8>,
    ) {
        let (Some(sample), task) = (item.sample(), item.task()) else {
            return;
        };
        let has_cpus = self.has_cpus.get_or_insert_with(|| {
            let mut events = item.metadata().events().iter();
            events.any(|event| event.attr.sample_type.contains(SampleType::CPU))
        });
        new_line(out, true, 2);
        let mut object = Object::new(out, 2);
        object.number("timestamp", sample.time.map_or(-1, u64::cast_signed));
        object.number("pid", task.pid);
        object.number("tid", task.tid);
        if *has_cpus {
            object.number("cpu", sample.cpu.map_or(-1, u32::cast_signed));
        }
        object.string("comm", &task.comm);

        Frame::collect(
            sample.chain.iter().flat_map(|chain| chain.iter()),
            usize::MAX,
            &mut self.frames,
        );
        let own = sample.chain.is_none().then_some((sample.mode, sample.ip));
        let frames = self.frames.iter().map(|frame| (frame.mode, frame.ip));
        object.array("callchain", frames.chain(own), |out, (mode, ip)| {
            let location = self.resolver.locate(task, mode, ip);
            write_frame(out, &location, self.resolver.images(), &mut self.names);
        });
        for (name, text) in fields {
            object.string(name, text.as_ref());
        }
        object.end();
    }
}

fn write_frame(out: &mut Vec<u8>, location: &Location, images: &Images, names: &mut Names) {
    let mut object = Object::new(out, 4);
    let _ = write!(object.key("ip"), "\"{:#x}\"", location.ip);
    if let Some((image, symbol)) = location.image.zip(location.symbol) {
        let members = names.entry((image, symbol)).or_insert_with(|| {
            let mut text = Vec::new();
            let mut rest = Object {
                out: &mut text,
                ..object
            };
            rest.string("symbol", &images.symbol_name(image, symbol));
            rest.string("dso", images.get(image).short_name());
            text
        });
        object.out.extend_from_slice(members);
    }
    object.end();
}

/// Puts the samples of [`Encoder`]s into a document.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    is_empty: bool,
}

impl<W: Write> Writer<W> {
    /// Writes the headers. `captured_on` is a time such as `2024-01-31T12:00:00Z`.
    pub fn new(mut out: W, metadata: &Metadata, captured_on: Option<&str>) -> io::Result<Self> {
        let text = &mut Vec::new();
        let mut document = Object::new(text, 0);
        document.number("linux-perf-json-version", 1);
        write_headers(document.key("headers"), metadata, captured_on);
        document.key("samples").push(b'[');
        out.write_all(text)?;
        Ok(Self {
            out,
            is_empty: true,
        })
    }

    /// Writes whole samples, as encoders gave them.
    pub fn write(&mut self, samples: &[u8]) -> io::Result<()> {
        // Each sample starts with a comma, which the first must not have.
        let is_first = !samples.is_empty() && std::mem::take(&mut self.is_empty);
        self.out.write_all(&samples[usize::from(is_first)..])
    }

    /// Ends the document.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.write_all(b"\n\t]\n}\n")?;
        Ok(self.out)
    }
}

fn write_headers(out: &mut Vec<u8>, metadata: &Metadata, captured_on: Option<&str>) {
    let (features, layout) = (
        metadata.features(),
        metadata.file_layout().unwrap_or_default(),
    );
    let text = |feature| features.text(feature).ok().flatten();
    let mut headers = Object::new(out, 1);
    // perf counts its versions from 0, and a stream is always of the second.
    headers.number("header-version", u8::from(layout.version != 1));
    if let Some(time) = captured_on {
        headers.string("captured-on", time.as_bytes());
    }
    headers.number("data-offset", layout.data_offset);
    headers.number("data-size", layout.data_size);
    headers.number(
        "feat-offset",
        layout.data_offset.saturating_add(layout.data_size),
    );
    headers.string("hostname", text(Feature::HOSTNAME).unwrap_or_default());
    headers.string("os-release", text(Feature::OSRELEASE).unwrap_or_default());
    headers.string("arch", text(Feature::ARCH).unwrap_or_default());
    if let Some(description) = text(Feature::CPUDESC) {
        headers.string("cpu-desc", description);
    }
    headers.string("cpuid", text(Feature::CPUID).unwrap_or_default());
    let cpus = features.cpu_counts().ok().flatten();
    headers.number("nrcpus-online", cpus.map_or(0, |cpus| cpus.online));
    headers.number("nrcpus-avail", cpus.map_or(0, |cpus| cpus.available));
    if let Ok(Some(clock)) = features.clock_data() {
        headers.number("clockid", clock.clock_id);
        headers.number("clock-time", clock.sample_clock);
        headers.number("real-time", clock.wall_clock);
    }
    headers.string("perf-version", text(Feature::VERSION).unwrap_or_default());
    headers.array(
        "cmdline",
        features.command_line().ok().flatten().unwrap_or_default(),
        string,
    );
    headers.end();
}
