"""Runs a script's handlers: driver.py CALLS QUESTIONS SCRIPT [ARGUMENT...], where the first two are descriptors."""

from __future__ import annotations

import gc
import io
import os
import pickle
import select
import signal
import sys
from types import ModuleType, TracebackType
from typing import Any, BinaryIO

# Under PYTHONSAFEPATH the interpreter does not look beside its program.
OWN_DIRECTORY = os.path.dirname(os.path.realpath(__file__))
sys.path.insert(0, OWN_DIRECTORY)

import _ferf
import perf_trace_context

# In place of a batch's length: leave without trace_end.
ABANDON = 0xFFFFFFFF
# A batch comes as thousands of containers at once. At the usual 700, the collector would walk each several times.
YOUNG_OBJECTS = 50_000


def load(path: str) -> dict[str, Any]:
    """Runs the script as the main module, and gives its names."""
    module = ModuleType("__main__")
    names = vars(module)
    names.update(__file__=path, perf_script_context=perf_trace_context.perf_script_context)
    sys.modules["_ferf_driver"] = sys.modules["__main__"]
    sys.modules["__main__"] = module
    with open(path, "rb") as file:
        source = file.read()
    exec(compile(source, path, "exec", dont_inherit=True), names)  # noqa: S102
    return names


def call_if_defined(names: dict[str, Any], name: str) -> None:
    if callable(names.get(name)):
        names[name]()


def refuse_export(names: dict[str, Any]) -> None:
    if names.get("perf_db_export_mode"):
        sys.exit(f"ferf: {sys.argv[0]}: perf_db_export_mode is not supported")


def announce(names: dict[str, Any]) -> None:
    handlers: list[str | int] = []
    for name, value in list(names.items()):
        if callable(value):
            handlers += name, getattr(getattr(value, "__code__", None), "co_argcount", 0)
    _ferf.ask("ready", *handlers)


class Pending:
    """The calls of the batch under way."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self.is_interrupted = False

    def interrupt(self, *_: object) -> None:
        """Ctrl-C ends the calls after the current one, so that trace_end still runs. A second one is the script's."""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self.is_interrupted = True
        self.items.clear()


def dispatch(calls: BinaryIO, names: dict[str, Any], pending: Pending) -> bool:
    """Makes calls until there are no more. Tells whether the run was not abandoned."""
    link = _ferf
    while not pending.is_interrupted and len(header := calls.read(link.LENGTH.size)) == link.LENGTH.size:
        (length,) = link.LENGTH.unpack(header)
        if length == ABANDON:
            return False
        batch = calls.read(length)
        if len(batch) < length:
            break
        pending.items = pickle.loads(batch)
        items = iter(pending.items)
        for link.context, name, arguments in zip(items, items, items):
            names[name](*arguments)
    return True


def run(calls: BinaryIO, output: Any) -> None:
    names = load(sys.argv[0])
    refuse_export(names)
    call_if_defined(names, "trace_begin")
    refuse_export(names)
    pending = Pending()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, pending.interrupt)
    announce(names)
    names["__ferf_print__"] = output.write
    if dispatch(calls, names, pending):
        call_if_defined(names, "trace_end")
    if not output.closed:
        output.flush()


def reader_has_left() -> bool:
    poll = select.poll()
    poll.register(1, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0))


def from_script(traceback: TracebackType | None) -> TracebackType | None:
    while traceback is not None and traceback.tb_frame.f_globals is globals():
        traceback = traceback.tb_next
    return traceback


def main() -> None:
    descriptor, questions = map(int, sys.argv[1:3])
    del sys.argv[:3]
    os.set_inheritable(descriptor, False)
    _ferf.connect(questions)
    sys.path[:] = [os.path.dirname(os.path.realpath(sys.argv[0])), *(it for it in sys.path if it != OWN_DIRECTORY)]
    gc.set_threshold(YOUNG_OBJECTS)
    output = sys.stdout
    if isinstance(output, io.TextIOWrapper):
        output.reconfigure(errors="surrogateescape")
    try:
        run(os.fdopen(descriptor, "rb"), output)
    except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001
        if isinstance(error, BrokenPipeError) and reader_has_left():
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            return
        traceback = from_script(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)


if __name__ == "__main__":
    main()
