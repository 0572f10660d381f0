"""Arithmetic on times, and the names of system calls and errors."""

from __future__ import annotations

import errno
import os  # noqa: F401 (scripts get it through `from Util import *`)
from functools import lru_cache
from typing import Any

import _ferf

NSECS_PER_SEC = 10**9

FUTEX_WAIT, FUTEX_WAKE = 0, 1
FUTEX_PRIVATE_FLAG, FUTEX_CLOCK_REALTIME = 1 << 7, 1 << 8
FUTEX_CMD_MASK = ~FUTEX_PRIVATE_FLAG & ~FUTEX_CLOCK_REALTIME


def avg(total: float, n: float) -> float:
    return total / n


def nsecs(secs: int, nsecs: int) -> int:
    return nsecs + NSECS_PER_SEC * secs


def nsecs_secs(nsecs: int) -> float:
    """The seconds, with their fraction, as perf's module has given them since Python 3."""
    return nsecs / NSECS_PER_SEC


def nsecs_nsecs(nsecs: int) -> int:
    return nsecs % NSECS_PER_SEC


def nsecs_str(nsecs: int) -> str:
    seconds, rest = divmod(int(nsecs), NSECS_PER_SEC)
    return f"{seconds:5}.{rest:09}"


def add_stats(dict: Any, key: Any, value: float) -> None:
    """Keeps under a key the least value, the greatest, an average that halves older ones, and their number."""
    if key in dict:
        least, greatest, average, count = dict[key]
        dict[key] = min(least, value), max(greatest, value), (average + value) / 2, count + 1
    else:
        dict[key] = value, value, value, 1


def clear_term() -> None:
    print("\033[H\033[2J")


@lru_cache(maxsize=4096)
def syscall_name(id: int) -> str:
    """The name of a system call on the recorded machine, or else its number."""
    return _ferf.ask_text("syscall", id) or str(id)


def strerror(nr: int) -> str:
    """The constant for an error number of either sign."""
    return errno.errorcode.get(abs(nr), f"Unknown {nr} errno")
