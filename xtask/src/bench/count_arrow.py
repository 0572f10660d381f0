"""What count.py prints, for the recording that is named, through Arrow. Then the seconds that it took."""

from __future__ import annotations

import sys
import time
from collections import Counter
from typing import Any

import ferf
import polars

start = time.perf_counter()
counts: Counter[Any] = Counter()
calls: Counter[Any] = Counter()
for batch in ferf.open(sys.argv[1]).batches(columns=["event", "id"], rows=1 << 18):
    groups = polars.DataFrame(batch).group_by("event", "id").len()
    for event, number, count in groups.iter_rows():
        if event == "raw_syscalls:sys_enter":
            calls[number] += count
        else:
            counts[event.replace(":", "__")] += count
print(sorted(counts.items()), sorted(calls.items()))
print(time.perf_counter() - start)
