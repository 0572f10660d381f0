"""Asks about each sample's code. Its argument is the --itrace letters that it wants."""

import sys

import perf_trace_context as link

seen = set()


def trace_begin():
    for letters in sys.argv[1:]:
        print("itrace", link.perf_set_itrace_options(link.perf_script_context, letters))


def process_event(sample):
    context = perf_script_context  # noqa: F821
    facts = (sample["ev_name"], sample["sample"]["ip"], link.perf_sample_insn(context))
    if facts not in seen:
        seen.add(facts)
        print(*facts, link.perf_sample_srcline(context), link.perf_sample_srccode(context))
