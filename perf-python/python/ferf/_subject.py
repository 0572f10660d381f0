"""What is measured live: some events, in a command or in what runs already."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence

from ._ferf import Child
from ._options import Path

_POLL_SECONDS = 0.005


class Subject:
    """What `Subject` in `live/mod.rs` reads. A command is held before its first instruction until `start`."""

    def __init__(
        self,
        events: str | Iterable[str],
        command: Sequence[Path] | None,
        pid: int | None,
        tid: int | None,
        inherit: bool,
    ) -> None:
        if sum(it is not None for it in (command, pid, tid)) > 1:
            raise ValueError("give at most one of command, pid and tid")
        if isinstance(command, (str, bytes)) or (command is not None and len(command) == 0):
            raise ValueError("command must be a list of a program and its arguments")
        self.events = events if isinstance(events, str) else ",".join(events)
        self._child = None if command is None else Child(command[0], list(command[1:]))
        self.pids = [self._child.pid if self._child else os.getpid() if pid is None else pid]
        self.tids = [] if tid is None else [tid]
        self.inherit = inherit
        self.awaits_exec = self._child is not None
        self._owner = os.getpid()

    @property
    def is_inherited(self) -> bool:
        """Whether this is the child of a fork, which must leave its parent's measurement alone."""
        return self._owner != os.getpid()

    def start(self) -> None:
        if self._child:
            self._child.start()

    def wait(self) -> int:
        if not self._child:
            raise ValueError("there is no command to wait for")
        self._child.start()
        while (code := self._child.returncode()) is None:
            time.sleep(_POLL_SECONDS)
        return code

    def end(self) -> None:
        if self._child:
            self._child.terminate()
