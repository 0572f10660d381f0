# Handlers for `ferf script -s` or `perf script -s`, written by `ferf script -g python`.
# Delete those that you do not need: a tracepoint without one goes to trace_unhandled, if that is left.

import os
import sys
from typing import Any

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

# Only a script that imports all of Core is told the names for flag_str and symbol_str.
from Core import *
from perf_trace_context import common_flags, common_lock_depth, common_pc  # noqa: F401


def trace_begin() -> None:
    print("in trace_begin")


def trace_end() -> None:
    print("in trace_end")


def process_event(perf_sample_dict: Any) -> None:
    """Takes the samples of every event that is no tracepoint."""
    print(perf_sample_dict["ev_name"], perf_sample_dict["comm"], perf_sample_dict.get("symbol", "[unknown]"))
    print_sample(perf_sample_dict)
    print_backtrace(perf_sample_dict["callchain"])


def trace_unhandled(event_name: str, context: Any, event_fields_dict: Any, perf_sample_dict: Any) -> None:
    print(*(f"{name}={value}" for name, value in sorted(event_fields_dict.items())))
    print_sample(perf_sample_dict)


def print_header(event_name: str, cpu: int, secs: int, nsecs: int, pid: int, comm: str) -> None:
    print(f"{event_name:20} {cpu:5} {secs:05}.{nsecs:09} {pid:8} {comm:20} ", end="")


def print_fields(*fields: Any) -> None:
    print(", ".join(f"{name}={value}" for name, value in fields))


def print_sample(perf_sample_dict: Any) -> None:
    values = sorted(perf_sample_dict["sample"].items())
    print("Sample: {" + ", ".join(f"{name}={value}" for name, value in values) + "}")


def print_backtrace(callchain: Any) -> None:
    for node in callchain:
        words = [f"\t[{node['ip']:x}]"]
        if "sym" in node:
            words.append(f"{node['sym']['name']}+{node['sym_off']:#x} ({node['dso']})")
        if "sym_srcline" in node:
            words.append(node["sym_srcline"])
        print(*words)
    print()
