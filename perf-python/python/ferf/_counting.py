"""Counting events, as `perf stat` does."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import _ferf
from ._options import Path
from ._subject import Subject


@dataclass(frozen=True)
class Count:
    """The sum of one event over all threads."""

    value: float
    """In `unit`, and scaled up for the time in which the event had to wait for a counter."""
    unit: str | None
    raw: int
    """What the kernel counted."""
    enabled: int
    """The nanoseconds for which it was meant to count."""
    running: int
    """The nanoseconds for which it did."""


def _sum(unit: str | None, scale: float | None, readings: list[tuple[int, int, int]]) -> Count:
    value: float = sum(raw * enabled // running for raw, enabled, running in readings if running)
    raw, enabled, running = (sum(reading[index] for reading in readings) for index in range(3))
    return Count(value if scale is None else value * scale, unit, raw, enabled, running)


def _open(subject: Subject) -> _ferf.Counters:
    counters = _ferf.Counters(subject)
    names = [name for name, *_ in counters.read()]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"'{name}' is named twice: tell them apart with {name}/name=OTHER/")
    return counters


def _read(counters: _ferf.Counters) -> dict[str, Count]:
    return {name: _sum(unit, scale, readings) for name, unit, scale, readings in counters.read()}


class Counters:
    """Counters on this process, or on the process `pid` or the thread `tid`. They count inside a `with` block.

    `events` are written as for `perf stat -e`. With `inherit`, new threads and children count too.
    """

    def __init__(
        self, events: str | Iterable[str], *, pid: int | None = None, tid: int | None = None, inherit: bool = True
    ) -> None:
        self._subject = Subject(events, None, pid, tid, inherit)
        self._counters = _open(self._subject)

    def enable(self) -> None:
        """Starts counting, or goes on."""
        self._counters.set_enabled(True)

    def disable(self) -> None:
        """Stops counting. The counts stay."""
        self._counters.set_enabled(False)

    def read(self) -> dict[str, Count]:
        """The counts so far, by event."""
        return _read(self._counters)

    def __enter__(self) -> Counters:  # noqa: PYI034 (Self needs Python 3.11)
        self.enable()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._subject.is_inherited:
            self.disable()


def count(events: str | Iterable[str], command: Sequence[Path], *, check: bool = True) -> dict[str, Count]:
    """Runs a command, and gives the counts of it and its children.

    With `check`, a command that fails raises `subprocess.CalledProcessError`.
    """
    subject = Subject(events, command, None, None, True)
    try:
        counters = _open(subject)
        code = subject.wait()
    finally:
        subject.end()
    if check and code != 0:
        raise subprocess.CalledProcessError(code, command)
    return _read(counters)
