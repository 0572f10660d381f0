//! The functions that a filter calls back.

use std::ffi::{CString, c_char, c_int};
use std::ptr;
use std::sync::Arc;

use foldhash::HashMap;
use perf_format::CpuMode;
use perf_session::{ImageId, Images, Item, Location, Sample, Sources, Task, TextId};

use super::abi::{Context, Functions, Place};
use crate::places::{self, Places, c_string};
use crate::{Host, Options};

pub const FUNCTIONS: Functions = Functions {
    resolve_ip,
    resolve_addr,
    args,
    resolve_address,
    insn,
    srcline,
    attr,
    object_code,
    al_cleanup,
};

/// What a [`Context`] points to. A filter may keep it, so it is the same for every call.
pub struct State {
    /// Ends with a null.
    pub arguments: Vec<*const c_char>,
    /// Null outside `filter_event` and `filter_event_early`.
    pub current: *const Current<'static>,
    pub names: Option<Names>,
    pub host: Arc<dyn Host>,
    /// The answers for the sample's two addresses, each with a size of 0 until it is asked for.
    pub answers: [Place; 2],
}

/// The sample that is being judged.
pub struct Current<'a> {
    pub item: &'a Item<'a>,
    pub sample: &'a Sample<'a>,
    /// Its `addr`, if that can have a symbol.
    pub target: Option<u64>,
    pub attr: &'a [u64],
    pub is_filtered: bool,
}

/// Every text that has been handed out, none of which ever moves.
pub struct Names {
    places: Places,
    sources: Sources,
    images: HashMap<ImageId, (CString, bool)>,
    comms: HashMap<u32, CString>,
    files: HashMap<TextId, CString>,
}

impl Names {
    pub fn new(images: &Arc<Images>, options: &Options) -> Self {
        Self {
            places: Places::new(Arc::clone(images), options.kernel_paths),
            sources: Sources::new(Arc::clone(images)),
            images: HashMap::default(),
            comms: HashMap::default(),
            files: HashMap::default(),
        }
    }

    fn describe(&mut self, task: &Task, location: Location) -> Place {
        let mut place = Place {
            size: size_of::<Place>() as u32,
            addr: location.address,
            is_kernel_ip: match location.image {
                Some(_) => location.mode == CpuMode::Kernel,
                None => CpuMode::of_address(location.ip) == CpuMode::Kernel,
            }
            .into(),
            ..Place::default()
        };
        if let Some(symbol) = self.places.symbol(&location) {
            (place.sym, place.sym_binding) = (symbol.name.as_ptr(), symbol.binding);
            (place.sym_start, place.sym_end) = (symbol.start, symbol.end);
            place.symoff = location.address.wrapping_sub(symbol.start) as u32;
        }
        let Some(image) = location.image else {
            return place;
        };
        let (name, is_64_bit) = self.images.entry(image).or_insert_with(|| {
            let code = task.code(location.mode, location.ip, self.places.resolver.images());
            let is_64_bit = code.map_or(location.ip >> 32 != 0, |(_, is_64_bit)| is_64_bit);
            (c_string(self.places.image_name(image)), is_64_bit)
        });
        (place.dso, place.is_64_bit) = (name.as_ptr(), (*is_64_bit).into());
        let id = (self.places.build_id(image)).map_or(&[][..], |id| id.as_bytes());
        (place.buildid, place.buildid_size) = (id.as_ptr(), id.len() as u32);
        place
    }
}

/// The parts of the state, while there is a sample.
struct Request<'a> {
    current: &'a Current<'a>,
    task: &'a Task,
    names: &'a mut Names,
    host: &'a dyn Host,
    answers: &'a mut [Place; 2],
}

impl Request<'_> {
    /// # Safety
    /// `context` must be the one that the filter was given, and the filter be running.
    unsafe fn of(context: Context) -> Option<Self> {
        // SAFETY: while the filter runs, nothing else refers to the state, and `current` is null
        // or points to a value that outlives the call.
        let (state, current) = unsafe {
            let state = context.cast::<State>().as_mut()?;
            let current = state.current.as_ref()?;
            (state, current)
        };
        Some(Self {
            current,
            task: current.item.task(),
            names: state.names.as_mut()?,
            host: &*state.host,
            answers: &mut state.answers,
        })
    }

    fn locate_near(&mut self, address: u64) -> Location {
        (self.names.places).locate_near(self.task, self.current.sample.mode, address)
    }
}

unsafe extern "C" fn resolve_ip(context: Context) -> *const Place {
    // SAFETY: the interface asks that of a filter.
    let Some(request) = (unsafe { Request::of(context) }) else {
        return ptr::null();
    };
    let (task, sample, names) = (request.task, request.current.sample, request.names);
    let answer = &mut request.answers[0];
    if answer.size == 0 {
        let location = names.places.resolver.locate(task, sample.mode, sample.ip);
        *answer = names.describe(task, location);
        let comm = names.comms.entry(task.comm.id());
        answer.comm = comm.or_insert_with(|| c_string(&task.comm)).as_ptr();
        answer.filtered = request.current.is_filtered.into();
    }
    answer
}

unsafe extern "C" fn resolve_addr(context: Context) -> *const Place {
    // SAFETY: the interface asks that of a filter.
    let request = unsafe { Request::of(context) };
    let Some((target, mut request)) = request.and_then(|it| Some((it.current.target?, it))) else {
        return ptr::null();
    };
    if request.answers[1].size == 0 {
        let location = request.locate_near(target);
        request.answers[1] = request.names.describe(request.task, location);
    }
    &request.answers[1]
}

unsafe extern "C" fn args(context: Context, count: *mut c_int) -> *const *const c_char {
    // SAFETY: the interface asks for the filter's context, and for room for the count or null.
    match unsafe { (context.cast::<State>().as_ref(), count.as_mut()) } {
        (Some(state), Some(count)) => {
            *count = state.arguments.len() as c_int - 1;
            state.arguments.as_ptr()
        }
        _ => ptr::null(),
    }
}

unsafe extern "C" fn resolve_address(context: Context, address: u64, out: *mut Place) -> i32 {
    // SAFETY: the interface asks that of a filter.
    let Some(mut request) = unsafe { Request::of(context) }.filter(|_| !out.is_null()) else {
        return -1;
    };
    let location = request.locate_near(address);
    let mut place = request.names.describe(request.task, location);
    // SAFETY: the filter's structure starts with its size, and no more than that is written.
    unsafe {
        place.size = out.cast::<u32>().read();
        let size = size_of::<Place>().min(place.size as usize);
        ptr::copy_nonoverlapping((&raw const place).cast::<u8>(), out.cast(), size);
    }
    0
}

/// An answer holds nothing that has to be freed.
unsafe extern "C" fn al_cleanup(_: Context, _: *mut Place) {}

unsafe extern "C" fn insn(context: Context, length: *mut u32) -> *const u8 {
    // SAFETY: the interface asks for the filter's context, and for room for the length or null.
    let (request, Some(length)) = (unsafe { (Request::of(context), length.as_mut()) }) else {
        return ptr::null();
    };
    let bytes = request.as_ref().and_then(|request| {
        let sample = request.current.sample;
        let (ip, length) = places::instruction_of(sample);
        let images = request.names.places.resolver.images();
        places::instruction(
            (request.task, sample.mode, ip),
            length,
            images,
            request.host,
        )
    });
    *length = bytes.map_or(0, |bytes| bytes.len() as u32);
    bytes.map_or(ptr::null(), <[u8]>::as_ptr)
}

unsafe extern "C" fn srcline(context: Context, number: *mut u32) -> *const c_char {
    // SAFETY: the interface asks for the filter's context, and for room for the number or null.
    let (Some(request), Some(number)) = (unsafe { (Request::of(context), number.as_mut()) }) else {
        return ptr::null();
    };
    let (sample, names) = (request.current.sample, request.names);
    let resolver = &names.places.resolver;
    let line = (names.sources).line(&resolver.place(request.task, sample.mode, sample.ip));
    *number = line.map_or(0, |line| line.number);
    line.map_or(ptr::null(), |line| {
        let path = || c_string(resolver.images().text(line.file));
        names.files.entry(line.file).or_insert_with(path).as_ptr()
    })
}

unsafe extern "C" fn attr(context: Context) -> *const u64 {
    // SAFETY: the interface asks that of a filter.
    unsafe { Request::of(context) }.map_or(ptr::null(), |request| request.current.attr.as_ptr())
}

unsafe extern "C" fn object_code(context: Context, ip: u64, out: *mut u8, room: u32) -> i32 {
    // SAFETY: the interface asks that of a filter.
    let Some(mut request) = unsafe { Request::of(context) }.filter(|_| !out.is_null()) else {
        return -1;
    };
    let mode = request.locate_near(ip).mode;
    let images = request.names.places.resolver.images();
    let Some((code, _)) = request.task.code(mode, ip, images) else {
        return -1;
    };
    let length = code.len().min(room.min(i32::MAX as u32) as usize);
    // SAFETY: the filter has `room` bytes at `out`.
    unsafe { ptr::copy_nonoverlapping(code.as_ptr(), out, length) };
    length as i32
}
