"""Sampling events while they happen, as `perf record` does."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from . import _ferf
from ._options import Options, Path, positive
from ._recording import Recording
from ._subject import Subject

CallGraph = Literal["fp", "dwarf", "lbr"]


@dataclass(frozen=True)
class Sampling:
    """What `Sampling` in `live/recorder.rs` reads."""

    frequency: int | None
    period: int | None
    call_graph: CallGraph | None
    switches: bool
    duration: float | None


class Recorder(Recording):
    """A recording under way: of a command, the process `pid`, the thread `tid`, or else this process.

    It is a stream, so it allows one pass, which may begin at any time and ends when the recording does: when its
    target exits, after `duration` seconds, or at `stop`. A `with` block calls that at its end.

    Args:
        events: written as for `perf record -e`.
        frequency: samples in a second. The default is perf's.
        period: events for each sample, in place of a frequency.
        call_graph: how call chains are taken.
        switches: whether `records` has the context switches.
        inherit: whether new threads and children are sampled too.
        lines: as for `ferf.open`.
    """

    def __init__(
        self,
        events: str | Iterable[str] = "cpu-clock",
        command: Sequence[Path] | None = None,
        *,
        pid: int | None = None,
        tid: int | None = None,
        frequency: int | None = None,
        period: int | None = None,
        call_graph: CallGraph | None = None,
        switches: bool = False,
        inherit: bool = True,
        duration: float | None = None,
        lines: bool = False,
    ) -> None:
        for name, number in ("frequency", frequency), ("period", period), ("duration", duration):
            positive(name, number)
        if frequency and period:
            raise ValueError("give a frequency or a period, not both")
        self._subject = Subject(events, command, pid, tid, inherit)
        try:
            self._recorder = _ferf.Recorder(self._subject, Sampling(frequency, period, call_graph, switches, duration))
            self._subject.start()
            super().__init__(self._recorder.source(Options(lines=lines)))
        except BaseException:
            self._subject.end()
            raise

    @property
    def pid(self) -> int:
        """The process that is sampled."""
        return self._subject.pids[0]

    def wait(self) -> int:
        """Waits for the command, and gives its status as `subprocess` would."""
        return self._subject.wait()

    def stop(self) -> None:
        """Ends the recording, and sends SIGTERM to a command that still runs. The samples can still be read."""
        if self._subject.is_inherited:
            return
        try:
            self._recorder.stop()
        finally:
            self._subject.end()

    def __enter__(self) -> Recorder:  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
