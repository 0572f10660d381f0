"""Nested dictionaries, and the names that tracepoints give to their values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any


def autodict() -> defaultdict[Any, Any]:
    """A dictionary in which a missing key holds another such dictionary."""
    return defaultdict(autodict)


# By event and field, the keys "values" and, for flags, "delim".
flag_fields = autodict()
symbolic_fields = autodict()

trace_flags = {0: "NONE", 1: "IRQS_OFF", 2: "IRQS_NOSUPPORT", 4: "NEED_RESCHED", 8: "HARDIRQ", 16: "SOFTIRQ"}


def define_flag_field(event_name: str, field_name: str, delim: str) -> None:
    flag_fields[event_name][field_name].update(delim=delim)


def define_flag_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    flag_fields[event_name][field_name]["values"].update({value: field_str})


def define_symbolic_field(event_name: str, field_name: str) -> None:
    symbolic_fields[event_name][field_name].setdefault("values", autodict())


def define_symbolic_value(event_name: str, field_name: str, value: int, field_str: str) -> None:
    symbolic_fields[event_name][field_name]["values"].update({value: field_str})


def _set_in(value: int, names: dict[int, str]) -> Iterable[str]:
    """The names of the masks in a value, from the lowest. Each bit counts for one mask only."""
    if value == 0 and 0 in names:
        yield names[0]
    for mask in sorted(filter(None, names)):
        if value & mask == mask:
            value ^= mask
            yield names[mask]


def flag_str(event_name: str, field_name: str, value: int) -> str:
    """The names of the flags that are set in a field."""
    table = flag_fields[event_name][field_name]
    separator = f" {table['delim']} " if table.get("delim") else ""
    return separator.join(_set_in(value, table.get("values", {})))


def symbol_str(event_name: str, field_name: str, value: int) -> str:
    """The name of a field's value, or an empty string."""
    names: dict[int, str] = symbolic_fields[event_name][field_name].get("values", {})
    return names.get(value, "")


def trace_flag_str(value: int) -> str:
    """The names for what common_flags gives."""
    return " | ".join(_set_in(value, trace_flags))


def taskState(state: int) -> str:
    return {0: "R", 1: "S", 2: "D", 64: "DEAD"}.get(state, "Unknown")


class EventHeaders:
    """The arguments that every tracepoint's handler has."""

    def __init__(
        self,
        common_cpu: int,
        common_secs: int,
        common_nsecs: int,
        common_pid: int,
        common_comm: str,
        common_callchain: list[dict[str, Any]],
    ) -> None:
        self.cpu, self.pid, self.comm = common_cpu, common_pid, common_comm
        self.secs, self.nsecs = common_secs, common_nsecs
        self.callchain = common_callchain

    def ts(self) -> int:
        return self.secs * 1_000_000_000 + self.nsecs

    def ts_format(self) -> str:
        return f"{self.secs}.{self.nsecs // 1000}"
