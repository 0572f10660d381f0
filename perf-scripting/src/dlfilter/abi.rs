//! The structures that a filter shares with its host, as perf-dlfilter(1) describes them.

use std::ffi::{c_char, c_int, c_void};

/// What a filter hands back with each of its requests.
pub type Context = *mut c_void;

pub type Start = unsafe extern "C" fn(*mut *mut c_void, Context) -> c_int;
pub type Stop = unsafe extern "C" fn(*mut c_void, Context) -> c_int;
pub type Judge = unsafe extern "C" fn(*mut c_void, *const Sample, Context) -> c_int;
pub type Describe = unsafe extern "C" fn(*mut *const c_char) -> *const c_char;

/// `struct perf_dlfilter_sample`.
#[repr(C)]
pub struct Sample {
    pub size: u32,
    pub ins_lat: u16,
    pub p_stage_cyc: u16,
    pub ip: u64,
    pub pid: i32,
    pub tid: i32,
    pub time: u64,
    pub addr: u64,
    pub id: u64,
    pub stream_id: u64,
    pub period: u64,
    pub weight: u64,
    pub transaction: u64,
    pub insn_cnt: u64,
    pub cyc_cnt: u64,
    pub cpu: i32,
    pub flags: u32,
    pub data_src: u64,
    pub phys_addr: u64,
    pub data_page_size: u64,
    pub code_page_size: u64,
    pub cgroup: u64,
    pub cpumode: u8,
    pub addr_correlates_sym: u8,
    pub misc: u16,
    pub raw_size: u32,
    pub raw_data: *const u8,
    pub brstack_nr: u64,
    pub brstack: *const [u64; 3],
    pub raw_callchain_nr: u64,
    pub raw_callchain: *const u64,
    pub event: *const c_char,
    pub machine_pid: i32,
    pub vcpu: i32,
}

/// `struct perf_dlfilter_al`. An older filter's lacks the last field.
#[repr(C)]
#[derive(Default)]
pub struct Place {
    pub size: u32,
    pub symoff: u32,
    pub sym: *const c_char,
    pub addr: u64,
    pub sym_start: u64,
    pub sym_end: u64,
    pub dso: *const c_char,
    pub sym_binding: u8,
    pub is_64_bit: u8,
    pub is_kernel_ip: u8,
    pub buildid_size: u32,
    pub buildid: *const u8,
    pub filtered: u8,
    pub comm: *const c_char,
    pub private: *mut c_void,
}

/// `struct perf_dlfilter_fns`, up to its reserved part.
#[repr(C)]
pub struct Functions {
    pub resolve_ip: unsafe extern "C" fn(Context) -> *const Place,
    pub resolve_addr: unsafe extern "C" fn(Context) -> *const Place,
    pub args: unsafe extern "C" fn(Context, *mut c_int) -> *const *const c_char,
    pub resolve_address: unsafe extern "C" fn(Context, u64, *mut Place) -> i32,
    pub insn: unsafe extern "C" fn(Context, *mut u32) -> *const u8,
    pub srcline: unsafe extern "C" fn(Context, *mut u32) -> *const c_char,
    pub attr: unsafe extern "C" fn(Context) -> *const u64,
    pub object_code: unsafe extern "C" fn(Context, u64, *mut u8, u32) -> i32,
    pub al_cleanup: unsafe extern "C" fn(Context, *mut Place),
}

#[cfg(target_pointer_width = "64")]
const _: () = assert!(size_of::<Sample>() == 208 && size_of::<Place>() == 88);
