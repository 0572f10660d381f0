//! The numbers of the fields and values in Perfetto's `trace.proto` that are written.

/// The one field of `Trace`.
pub const PACKET: u32 = 1;
/// The first field of everything that is interned, and the second of a name.
pub const IID: u32 = 1;
pub const NAME: u32 = 2;

pub mod packet {
    pub const FTRACE_EVENTS: u32 = 1;
    pub const TIMESTAMP: u32 = 8;
    pub const SEQUENCE_ID: u32 = 10;
    pub const TRACK_EVENT: u32 = 11;
    pub const INTERNED_DATA: u32 = 12;
    pub const SEQUENCE_FLAGS: u32 = 13;
    pub const DEFAULTS: u32 = 59;
    pub const TRACK_DESCRIPTOR: u32 = 60;
    pub const PERF_SAMPLE: u32 = 66;
    /// The flag of a sequence's first packet.
    pub const STATE_CLEARED: u8 = 1;
}

/// The way from a sequence's defaults to the name of what it samples.
pub mod defaults {
    pub const PERF_SAMPLE: u32 = 12;
    pub const TIMEBASE: u32 = 1;
    pub const NAME: u32 = 10;
}

pub mod interned {
    pub const EVENT_NAMES: u32 = 2;
    #[cfg(feature = "tracepoint")]
    pub const ANNOTATION_NAMES: u32 = 3;
    pub const FUNCTION_NAMES: u32 = 5;
    pub const FRAMES: u32 = 6;
    pub const CALLSTACKS: u32 = 7;
    pub const BUILD_IDS: u32 = 16;
    pub const MAPPING_PATHS: u32 = 17;
    pub const SOURCE_PATHS: u32 = 18;
    pub const MAPPINGS: u32 = 19;
}

pub mod mapping {
    pub const BUILD_ID: u32 = 2;
    pub const PATH_STRING_IDS: u32 = 7;
}

pub mod frame {
    pub const FUNCTION_NAME_ID: u32 = 2;
    pub const MAPPING_ID: u32 = 3;
    pub const REL_PC: u32 = 4;
    pub const SOURCE_PATH_IID: u32 = 5;
    pub const LINE_NUMBER: u32 = 6;
}

pub mod callstack {
    pub const FRAME_IDS: u32 = 2;
}

pub mod sample {
    pub const CPU: u32 = 1;
    pub const PID: u32 = 2;
    pub const TID: u32 = 3;
    pub const CALLSTACK_IID: u32 = 4;
    pub const CPU_MODE: u32 = 5;
    pub const TIMEBASE_COUNT: u32 = 6;
    pub const UNWIND_ERROR: u32 = 16;
    pub const MODE_KERNEL: u8 = 1;
    pub const MODE_USER: u8 = 2;
    pub const ERROR_MEMORY_INVALID: u8 = 2;
    pub const ERROR_UNWIND_INFO: u8 = 3;
    pub const ERROR_INVALID_MAP: u8 = 5;
    pub const ERROR_MAX_FRAMES: u8 = 6;
}

pub mod track {
    pub const UUID: u32 = 1;
    pub const NAME: u32 = 2;
    pub const PROCESS: u32 = 3;
    pub const THREAD: u32 = 4;
    pub const PARENT_UUID: u32 = 5;
    /// The fields of those two descriptors.
    pub const PID: u32 = 1;
    pub const TID: u32 = 2;
    pub const THREAD_NAME: u32 = 5;
    pub const PROCESS_NAME: u32 = 6;
}

pub mod event {
    pub const TYPE: u32 = 9;
    pub const NAME_IID: u32 = 10;
    pub const TRACK_UUID: u32 = 11;
    pub const SLICE_BEGIN: u8 = 1;
    pub const SLICE_END: u8 = 2;
    pub const INSTANT: u8 = 3;
}

#[cfg(feature = "tracepoint")]
pub mod annotation {
    /// The field of an event that holds one.
    pub const IN_EVENT: u32 = 4;
    pub const NAME_IID: u32 = 1;
    pub const UINT: u32 = 3;
    pub const INT: u32 = 4;
    pub const STRING: u32 = 6;
    pub const POINTER: u32 = 7;
    pub const ARRAY_VALUES: u32 = 12;
}

pub mod ftrace {
    /// The fields of a bundle.
    pub const CPU: u32 = 1;
    pub const EVENT: u32 = 2;
    /// Those of an event.
    pub const TIMESTAMP: u32 = 1;
    pub const PID: u32 = 2;
    pub const SCHED_SWITCH: u32 = 4;
    pub const SCHED_WAKING: u32 = 20;
    /// The name, id and priority of a thread are three fields from one of these on.
    pub const PREV: u32 = 1;
    pub const NEXT: u32 = 5;
    pub const WOKEN: u32 = 1;
    pub const PREV_STATE: u32 = 4;
}
