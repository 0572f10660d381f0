"""Prints the first calls for each event in full, and a checksum of them all."""

import sys
import zlib
from collections import Counter

SHOWN = 2
counts = Counter()
checksum = 0


def show(name, *values):
    global checksum
    line = f"{name} {values}"
    checksum = zlib.crc32(line.encode(), checksum)
    counts[name] += 1
    if counts[name] <= SHOWN:
        print(line)


def whole(sample):
    # perf leaves the third item unset unless the event counts its losses, and crashes if that is read.
    sample["sample"]["values"] = [(value[0], value[1]) for value in sample["sample"]["values"]]
    sample["attr"] = sample["attr"].hex()
    # perf has room for the user registers only if there are interrupt registers too.
    if sample.get("uregs") is not None and not sample.get("iregs"):
        sample["uregs"] = ""
    return sample


def trace_begin():
    print("begin", sys.argv, __name__)


def trace_end():
    print("end", sorted(counts.items()), checksum)


def process_event(sample):
    show(sample["ev_name"], whole(sample))


def trace_unhandled(name, context, fields, sample):
    show(name, fields, whole(sample))


def context_switch(*arguments):
    show("context_switch", *arguments)


def auxtrace_error(*arguments):
    show("auxtrace_error", *arguments)


def throttle(*arguments):
    show("throttle", *arguments)


def unthrottle(*arguments):
    show("unthrottle", *arguments)
