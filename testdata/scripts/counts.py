"""Handlers for `perf stat record`."""

from functools import partial

for event in ["task-clock", "page-faults"]:
    globals()[f"stat__{event}"] = partial(print, event)


def stat__interval(time):
    print("interval", time)
