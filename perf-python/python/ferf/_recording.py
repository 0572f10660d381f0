"""Opening a recording, and the passes over it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import cast

from ._ferf import Batches, DamagedError, Record, Sample, Source
from ._options import MAX_STACK, MAX_THREADS, Options, Path, Trace, default_buildid_dir, fixed, positive
from ._table import Table

# Only `Recording.table` has rows to attach.
DamagedError.table = None


@dataclass(frozen=True)
class Field:
    """A field of a tracepoint."""

    name: str
    type: str
    """Its type in C."""
    column: str
    """Its name in a table: `field_NAME` if every sample has a column `NAME`."""


@dataclass(frozen=True)
class Event:
    """An event that was recorded. Only a tracepoint has fields."""

    name: str
    fields: tuple[Field, ...]


@dataclass(frozen=True)
class Header:
    """What a recording says of the machine and the run."""

    hostname: str | None
    os_release: str | None
    arch: str | None
    cpu: str | None
    version: str | None
    cpus: int | None
    command_line: list[str]


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


class Recording:
    """An open recording. Each method makes a pass of its own over it, so a stream allows one call.

    `events` is the name of an event, a pattern such as `"sched:*"`, or several of those.
    """

    def __init__(self, source: Source) -> None:
        self._source = source

    @property
    def events(self) -> list[Event]:
        """The events, in the order of the header."""
        return [Event(name, tuple(Field(*it) for it in fields)) for name, fields in self._source.events()]

    @property
    def header(self) -> Header:
        """The machine and the run."""
        return Header(**self._source.header())

    def __iter__(self) -> Iterator[Sample]:
        return self.samples()

    def __repr__(self) -> str:
        return f"<ferf.Recording of {', '.join(event.name for event in self.events)}>"

    def samples(self, events: str | Iterable[str] | None = None) -> Iterator[Sample]:
        """The samples in order of time. If the file is damaged, `DamagedError` follows the last whole one."""
        return cast("Iterator[Sample]", self._source.entries(self._chosen(events), False))

    def records(self, events: str | Iterable[str] | None = None) -> Iterator[Sample | Record]:
        """The samples, and between them the records of threads, mappings, switches and losses."""
        return self._source.entries(self._chosen(events), True)

    def table(self, events: str | Iterable[str] | None = None, *, columns: str | Iterable[str] | None = None) -> Table:
        """All the samples as one table.

        `columns` are attributes of `Sample` and fields of tracepoints. If the file is damaged, the whole samples are
        in the `table` of the `DamagedError`.
        """
        batches = self._batches(events, columns, None)
        table = Table(next(batches))
        try:
            next(batches, None)
        except DamagedError as error:
            error.table = table
            raise
        return table

    def batches(
        self,
        events: str | Iterable[str] | None = None,
        *,
        columns: str | Iterable[str] | None = None,
        rows: int = 65536,
    ) -> Iterator[Table]:
        """The rows of `table`, at most `rows` at a time, in memory that does not follow the recording's size."""
        positive("rows", rows)
        return map(Table, self._batches(events, columns, rows))

    def _batches(
        self, events: str | Iterable[str] | None, columns: str | Iterable[str] | None, rows: int | None
    ) -> Batches:
        return self._source.batches(self._chosen(events), None if columns is None else _listed(columns), rows)

    def _chosen(self, patterns: str | Iterable[str] | None) -> list[str] | None:
        if patterns is None:
            return None
        names, chosen = [name for name, _ in self._source.events()], []
        for pattern in _listed(patterns):
            found = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
            if not found:
                raise ValueError(f"there is no event '{pattern}': choose from {', '.join(names)}")
            chosen += found
        return chosen


def open(
    path: Path = "perf.data",
    *,
    symfs: Path | None = None,
    kallsyms: Path | None = None,
    vmlinux: Path | None = None,
    archive: Path | None = None,
    buildid_dir: Path | None = None,
    demangle: bool = True,
    inline: bool = True,
    lines: bool = False,
    max_stack: int = MAX_STACK,
    trace: Trace | None = None,
    threads: int | None = None,
) -> Recording:
    """Opens a file, directory, named pipe or archive that perf or ferf wrote.

    Args:
        symfs: the directory that stands for `/` when binaries are looked for.
        kallsyms: a copy of the recorded machine's `/proc/kallsyms`.
        vmlinux: the recorded kernel.
        archive: what `ferf archive` made for this recording.
        buildid_dir: the cache of binaries, if it is not `~/.debug`.
        demangle: whether names are spelled as in their source.
        inline: whether call chains have a frame for each inlined call.
        lines: whether samples and frames have a source file and line, which takes time.
        max_stack: the most frames in a call chain, before inlined calls are added. 0 saves the time of chains.
        trace: what Intel PT is decoded into. With `None` it is not decoded.
        threads: how many threads work on a pass, if not one for each CPU.
    """
    positive("threads", threads)
    if threads is not None and threads > MAX_THREADS:
        raise ValueError(f"threads is {threads}, but the limit is {MAX_THREADS}")
    if symfs is not None:
        os.scandir(symfs).close()
    if max_stack < 0:
        raise ValueError(f"max_stack is {max_stack}, but must be 0 or more")
    options = Options(
        symfs=fixed(symfs),
        kallsyms=fixed(kallsyms),
        vmlinux=fixed(vmlinux),
        archive=fixed(archive),
        buildid_dir=fixed(buildid_dir) or default_buildid_dir(),
        demangle=demangle,
        inline=inline,
        lines=lines,
        max_stack=max_stack,
        trace=trace,
        threads=threads,
    )
    return Recording(Source(path, options))
