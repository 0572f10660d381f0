"""Samples as objects, against the text of real perf."""

import os
import re
import threading

import ferf
import pytest


def words(text):
    return [line.split() for line in text.splitlines() if line.strip()]


def heading(sample):
    seconds = f"{sample.time // 10**9}.{sample.time % 10**9 // 1000:06}"
    return f"{sample.comm} {sample.tid} {seconds}: {sample.period} {sample.event}:"


def place(it):
    return f"{it.ip:x} {it.symbol}+{it.offset:#x} ({it.dso})"


@pytest.mark.parametrize("threads", [1, 3])
def test_samples_are_those_of_perf_script(bundled, perf_text, threads):
    lines = [f"{heading(sample)} {place(sample)}" for sample in bundled("flat.data", threads=threads)]
    assert words("\n".join(lines)) == words(perf_text("flat.data"))


def test_call_chains_are_those_of_perf_script(bundled, perf_text):
    lines = []
    for sample in bundled("chains.data"):
        lines += [heading(sample), *map(place, sample.callchain)]
    assert words("\n".join(lines)) == words(perf_text("chains.data"))


def test_max_stack_cuts_chains(bundled):
    assert max(len(sample.callchain) for sample in bundled("chains.data", max_stack=2)) == 2
    assert {sample.callchain for sample in bundled("chains.data", max_stack=0)} == {()}


def test_inlined_calls_have_their_lines(bundled, perf_text):
    expected = re.findall(
        r"^  (\S+:\d+)( \(inlined\))?$", perf_text("inlined.data", "script_-F_+srcline"), re.MULTILINE
    )
    frames = [frame for sample in bundled("inlined.data", lines=True) for frame in sample.callchain if frame.file]
    assert [(f"{os.path.basename(it.file)}:{it.line}", " (inlined)" * it.inlined) for it in frames] == expected
    assert not any(frame.inlined for sample in bundled("inlined.data", inline=False) for frame in sample.callchain)


def test_a_missing_binary_gives_none(testdata, tmp_path):
    samples = [it for it in ferf.open(testdata / "flat.data", symfs=tmp_path) if it.mode == "user"]
    assert {(it.symbol, it.offset) for it in samples} == {(None, None)}
    assert {it.dso for it in samples} == {"/srv/bin/demo", "/srv/lib/libchecksum.so"}


def test_branches(bundled, perf_text):
    expected = re.findall(r"0x(\w+)/0x(\w+)/(.)/././(\d+)", perf_text("branches.data", "script_-F_brstack"))
    mark = {True: "M", False: "P", None: "-"}
    branches = [branch for sample in bundled("branches.data") for branch in sample.branches]
    assert [(f"{b.from_ip:x}", f"{b.to_ip:x}", mark[b.mispredicted], str(b.cycles)) for b in branches] == expected


def test_fields_of_tracepoints(bundled, perf_text):
    text, recording = perf_text("payloads.data"), bundled("payloads.data")
    calls = [sample.fields for sample in recording.samples("raw_syscalls:sys_enter")]
    lines = [f"NR {it['id']} ({', '.join(f'{word:x}' for word in it['args'])})" for it in calls]
    assert lines == re.findall(r"sys_enter: (.*)", text)
    assert [it.fields["filename"] for it in recording.samples("*:sched_process_exec")] == re.findall(
        r"filename=(\S+)", text
    )
    assert {it.fields["node"] for it in recording.samples("kmem:*")} == {-1}


def test_intel_pt_instructions(bundled, perf_text):
    expected = re.findall(r"(\w+) ilen", perf_text("pt-thread.data", "script_--itrace=i1ie_-F_ip,insn,insnlen"))
    samples = bundled("pt-thread.data", trace="instructions").samples("instructions*")
    assert [f"{sample.ip:x}" for sample in samples] == expected


def test_records_between_samples(bundled, perf_text):
    text = perf_text("sideband.data", "script_-F_misc,tid_--show-switch-events_--show-task-events")
    records = [it for it in bundled("sideband.data").records() if isinstance(it, ferf.Record)]
    switches = [(str(it.tid), "OUT" if it.fields["out"] else "IN") for it in records if it.kind == "switch"]
    assert switches == re.findall(r"(\d+) .*PERF_RECORD_SWITCH (\w+)", text)
    assert [str(it.tid) for it in records if it.kind == "fork"] == re.findall(r"FORK\(\d+:(\d+)", text)


def test_header_and_events(bundled):
    header = bundled("flat.data").header
    assert (header.hostname, header.arch, header.version, header.cpus) == ("example", "x86_64", "7.3.8", 2)
    (event,) = [it for it in bundled("payloads.data").events if it.name == "sched:sched_process_exec"]
    assert ferf.Field("pid", "pid_t", "field_pid") in event.fields


def test_a_stream_is_read_once(bundled, testdata, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[(testdata / "stream.pipe").read_bytes()])
    writer.start()
    recording = bundled(tmp_path / "pipe")
    assert [it.time for it in recording] == [it.time for it in bundled("stream.pipe")]
    writer.join()
    with pytest.raises(ValueError, match="read only once"):
        recording.table()


def test_bad_input_is_named(bundled, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.data"):
        bundled("absent.data")
    with pytest.raises(ferf.FormatError, match="recordings.txt"):
        bundled("recordings.txt")
    with pytest.raises(ValueError, match="no event 'cycles': choose from cpu-clock"):
        bundled("flat.data").samples("cycles")
    with pytest.raises(ValueError, match="threads is 0"):
        bundled("flat.data", threads=0)


def test_whole_samples_come_before_the_damage(bundled, testdata, tmp_path):
    (tmp_path / "cut").write_bytes((testdata / "stream.pipe").read_bytes()[:-501])
    times = []
    with pytest.raises(ferf.DamagedError, match="cut"):
        for sample in bundled(tmp_path / "cut"):
            times.append(sample.time)
    assert times
    assert set(times) < {it.time for it in bundled("stream.pipe")}
    with pytest.raises(ferf.DamagedError) as caught:
        bundled(tmp_path / "cut").table()
    assert len(caught.value.table) == len(times)


def test_losses_are_a_warning(bundled):
    with pytest.warns(ferf.LossWarning, match="were lost"):
        list(bundled("kernel.data"))


def test_a_trace_without_its_code_is_a_warning(testdata):
    with pytest.warns(ferf.LossWarning) as caught:
        list(ferf.open(testdata / "pt.data", trace="branches"))
    assert any("binaries were not found" in str(it.message) for it in caught)


def test_a_replaced_file_is_not_taken_for_the_opened_one(bundled, testdata, tmp_path):
    (tmp_path / "data").write_bytes((testdata / "flat.data").read_bytes())
    recording = bundled(tmp_path / "data")
    assert len(recording.table()) == len(recording.table())
    (tmp_path / "data").write_bytes((testdata / "chains.data").read_bytes())
    with pytest.raises(ferf.Error, match="has changed"):
        recording.table()


def test_paths_are_fixed_when_it_is_opened(testdata, monkeypatch):
    monkeypatch.chdir(testdata)
    recording = ferf.open("demo.data", symfs="symfs")
    monkeypatch.chdir("/")
    for _ in range(2):
        assert "fold_block" in {sample.symbol for sample in recording}
    with pytest.raises(FileNotFoundError, match="symfs"):
        ferf.open(testdata / "demo.data", symfs="symfs")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_pass_does_not_hang_after_a_fork(bundled):
    samples = bundled("flat.data").samples()
    if (child := os.fork()) == 0:
        try:
            next(samples)
        except ferf.Error:
            os._exit(7)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
