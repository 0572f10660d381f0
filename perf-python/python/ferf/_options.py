"""How a recording is read."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Literal, Union

Path = Union[str, "os.PathLike[str]"]
Trace = Literal["branches", "calls", "instructions"]

# perf's default, which is the kernel's.
MAX_STACK = 127
MAX_THREADS = 1024


def _in_home(name: str) -> str | None:
    home = os.environ.get("HOME")
    return os.path.join(home, name) if home else None


def default_buildid_dir() -> str | None:
    return _in_home(".debug")


def _cache_dir() -> str | None:
    caches = os.environ.get("XDG_CACHE_HOME") or _in_home(".cache")
    return os.path.join(caches, "ferf") if caches else None


@dataclass(frozen=True)
class Options:
    """What `Options` in `source.rs` reads. `ferf.open` says what they mean."""

    symfs: Path | None = None
    kallsyms: Path | None = None
    vmlinux: Path | None = None
    archive: Path | None = None
    buildid_dir: Path | None = field(default_factory=default_buildid_dir)
    cache_dir: Path | None = field(default_factory=_cache_dir)
    demangle: bool = True
    inline: bool = True
    lines: bool = False
    max_stack: int = MAX_STACK
    trace: Trace | None = None
    threads: int | None = None


def fixed(path: Path | None) -> Path | None:
    """Each pass opens its files again, perhaps after a `chdir`."""
    return None if path is None else os.path.abspath(path)


def positive(name: str, number: float | None) -> None:
    if number is not None and not number > 0:
        raise ValueError(f"{name} is {number}, but must be above 0")
