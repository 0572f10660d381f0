"""The handlers of the benchmark: system calls are counted by number, and other tracepoints by name."""

from __future__ import annotations

from collections import defaultdict

counts: defaultdict[str, int] = defaultdict(int)
calls: defaultdict[int, int] = defaultdict(int)


def raw_syscalls__sys_enter(
    name: str,
    context: object,
    cpu: int,
    secs: int,
    nsecs: int,
    pid: int,
    comm: str,
    callchain: object,
    number: int,
    args: bytearray,
) -> None:
    calls[number] += 1


def trace_unhandled(name: str, context: object, fields: object) -> None:
    counts[name] += 1


def trace_end() -> None:
    print(sorted(counts.items()), sorted(calls.items()))
