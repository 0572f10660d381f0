"""The parts of a sample. Their members are in the order of `FRAME` and `BRANCH` in `column.rs`."""

from __future__ import annotations

from typing import NamedTuple


class Frame(NamedTuple):
    """One function in a call chain. What is not known is `None`."""

    ip: int
    symbol: str | None
    offset: int | None
    dso: str | None
    inlined: bool
    file: str | None
    line: int | None


class Branch(NamedTuple):
    """One branch that the CPU took."""

    from_ip: int
    from_symbol: str | None
    to_ip: int
    to_symbol: str | None
    mispredicted: bool | None
    cycles: int
