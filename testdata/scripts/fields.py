"""Handlers for single tracepoints, with the helper modules."""

import os
import struct
import sys

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

from Core import EventHeaders, autodict, flag_str, trace_flag_str
from perf_trace_context import common_flags, common_lock_depth, common_pc

calls = autodict()


def raw_syscalls__sys_enter(name, context, cpu, secs, nsecs, pid, comm, callchain, number, args):
    calls[comm][number] = struct.unpack("6Q", args)


def sched__sched_switch(name, context, *arguments):
    print(name, arguments, repr(flag_str(name, "prev_state", arguments[9])))
    print(common_pc(context), trace_flag_str(common_flags(context)), common_lock_depth(context))


def kmem__kmalloc(name, context, cpu, secs, nsecs, pid, comm, callchain, site, ptr, wanted, size, flags, node):
    headers = EventHeaders(cpu, secs, nsecs, pid, comm, callchain)
    print(name, headers.ts(), headers.ts_format(), wanted, flag_str(name, "gfp_flags", flags), node)


def sched__sched_process_fork(name, context, cpu, secs, nsecs, pid, comm, callchain, a, b, c, d, sample):
    print(name, a, b, c, d, callchain, sample["callchain"] is callchain, sample["sample"]["time"])


def trace_unhandled(name, context, fields):
    if not name.startswith("raw_syscalls"):
        print(name, fields)


def trace_end():
    for comm, numbers in calls.items():
        print(comm, dict(numbers))
