"""Counting and sampling this process and its children."""

import mmap
import os
import signal
import subprocess
import sys

import ferf
import pytest

SPIN = [sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: sum(range(10000))"]


@pytest.fixture(autouse=True)
def allowed():
    try:
        ferf.Counters("task-clock:u")
    except ferf.Error as error:
        pytest.skip(f"events are forbidden here: {error}")


def touch(pages):
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1


def test_counters_count_inside_the_block():
    counters = ferf.Counters(["page-faults:u", "task-clock:u"])
    touch(400)
    with counters:
        touch(200)
    touch(400)
    counts = counters.read()
    assert 200 <= counts["page-faults:u"].value < 400
    assert counts["task-clock:u"].unit == "msec"


def test_a_command_is_counted():
    assert ferf.count("task-clock:u", SPIN)["task-clock:u"].value >= 250


def test_a_command_that_fails_or_is_missing():
    with pytest.raises(subprocess.CalledProcessError, match="status 3"):
        ferf.count("task-clock:u", ["sh", "-c", "exit 3"])
    assert ferf.count("task-clock:u", ["false"], check=False)["task-clock:u"].raw > 0
    with pytest.raises(FileNotFoundError, match="no-such-program"):
        ferf.count("task-clock:u", ["no-such-program"])


def test_a_mistyped_event_gets_a_suggestion():
    with pytest.raises(ValueError, match="task-clock"):
        ferf.Counters("task-clok")
    with pytest.raises(ValueError, match="named twice"):
        ferf.Counters("task-clock:u,task-clock:u")


def test_a_command_is_sampled_until_it_exits():
    with ferf.Recorder("cpu-clock:u", SPIN, period=1_000_000) as recorder:
        samples = list(recorder)
        assert recorder.wait() == 0
    assert len(samples) > 100
    assert {sample.pid for sample in samples} == {recorder.pid}
    assert any("python" in sample.dso for sample in samples)


def test_samples_come_while_the_command_runs():
    with ferf.Recorder("cpu-clock:u", ["sh", "-c", "while :; do :; done"]) as recorder:
        assert next(recorder.samples()).comm == "sh"
    assert recorder.wait() == -signal.SIGTERM


def test_this_process_is_read_after_the_block():
    with ferf.Recorder("page-faults:u", period=1) as recorder:
        touch(200)
    assert recorder.table().to_polars()["tid"].to_list().count(os.getpid()) >= 200


def test_a_duration_ends_the_pass():
    with ferf.Recorder("cpu-clock:u", ["sleep", "600"], duration=0.1) as recorder:
        list(recorder.records())
    assert recorder.wait() == -signal.SIGTERM


def test_the_records_have_the_start_of_the_command():
    with ferf.Recorder("cpu-clock:u", ["true"]) as recorder:
        assert {it.fields["exec"] for it in recorder.records() if getattr(it, "kind", None) == "comm"} >= {True}


def test_an_event_that_cannot_be_counted_is_not_zero():
    with pytest.raises(ValueError, match="duration_time"):
        ferf.Counters("duration_time")
    with pytest.raises(ferf.Error, match="software/config=999/"):
        ferf.Counters("software/config=999/u")


def test_the_child_of_a_fork_leaves_the_measurement_alone():
    program = """import ferf, os, sys
with ferf.Counters("page-faults:u") as counters, ferf.Recorder("cpu-clock:u", ["sleep", "600"]):
    if os.fork() == 0:
        sys.exit()
    os.wait()
    before = counters.read()["page-faults:u"].raw
    memory = [bytearray(b"x") * 4096 for _ in range(5000)]
    assert counters.read()["page-faults:u"].raw > before"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
