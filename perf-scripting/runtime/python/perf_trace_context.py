"""What a handler can ask about its sample, beyond its arguments. Every context stands for the current sample."""

from __future__ import annotations

import struct
from functools import lru_cache

import _ferf

__all__ = [
    "common_flags",
    "common_lock_depth",
    "common_pc",
    "perf_config_get",
    "perf_sample_insn",
    "perf_sample_srccode",
    "perf_sample_srcline",
    "perf_script_context",
    "perf_set_itrace_options",
]

perf_script_context = object()

_COMMON = struct.Struct("iii")
_ask = lru_cache(maxsize=1 << 16)(_ferf.ask)


def _common(index: int) -> int:
    return _COMMON.unpack_from(_ferf.context)[index] if _ferf.context else 0


def common_pc(context: object) -> int:
    """The tracepoint's preemption count."""
    return _common(0)


def common_flags(context: object) -> int:
    """The tracepoint's flags, for trace_flag_str."""
    return _common(1)


def common_lock_depth(context: object) -> int:
    """The depth of the big kernel lock, which is 0 since Linux 2.6.39."""
    return _common(2)


def perf_sample_insn(context: object) -> bytes | None:
    """The bytes of the sample's instruction."""
    return next(iter(_ask("instruction", _ferf.context or b"")), None)


def perf_sample_srcline(context: object) -> tuple[str | None, int]:
    """The path of the sample's source file and its line, or None and 0."""
    answer = _ask("line", _ferf.context or b"")
    return (_ferf.decode(answer[0]), int(answer[1])) if answer else (None, 0)


def perf_sample_srccode(context: object) -> tuple[str | None, int, str | None]:
    """The same, and the text of that line."""
    path, line = perf_sample_srcline(context)
    answer = _ask("source", path, line) if path else []
    return path, line, next(map(_ferf.decode, answer), None)


def perf_set_itrace_options(context: object, itrace_options: str) -> int:
    """Chooses --itrace letters in trace_begin. Gives 0, or 1 if the user has chosen, or less for a failure."""
    return int(_ferf.ask_text("itrace", itrace_options) or -1)


def perf_config_get(name: str) -> str | None:
    """A value from perf's configuration."""
    return _ferf.ask_text("config", name)
