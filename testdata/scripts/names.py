"""The names of flags and values."""

import os
import sys

sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")

from Core import flag_str, symbol_str


def demo__names(name, context, cpu, secs, nsecs, pid, comm, callchain, mode, state):
    print(mode, repr(flag_str(name, "mode", mode)), state, repr(symbol_str(name, "state", state)))
