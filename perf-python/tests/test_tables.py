"""Samples as tables, in the libraries that take them."""

import re
from collections import Counter

import duckdb
import polars
import pyarrow
import pytest

COLUMNS = "event time cpu pid tid comm period mode ip symbol offset dso addr phys_addr weight data_src raw"


@pytest.mark.parametrize("name", ["chains.data", "memory.data", "payloads.data", "branches.data"])
def test_rows_are_the_samples(bundled, name):
    columns, lists = COLUMNS.split(), ["callchain", "branches"]
    table = pyarrow.table(bundled(name).table(columns=columns + lists))
    table.validate(full=True)
    expected = [
        {it: getattr(sample, it) for it in columns} | {it: [x._asdict() for x in getattr(sample, it)] for it in lists}
        for sample in bundled(name)
    ]
    assert expected
    assert table.to_pylist() == expected


def test_each_library_counts_as_perf_does(bundled, perf_text):
    expected = Counter(re.findall(r" \[\d+\] +[\d.]+: +(\S+): ", perf_text("payloads.data")))
    samples = bundled("payloads.data").table()
    assert len(samples) == sum(expected.values())
    assert dict(duckdb.sql("select event, count(*) from samples group by 1").fetchall()) == expected
    assert dict(polars.DataFrame(samples).group_by("event").len().rows()) == expected
    assert samples.to_pandas()["event"].value_counts().to_dict() == expected


def test_one_tracepoint_brings_its_fields(bundled):
    recording = bundled("payloads.data")
    row = recording.table("sched:sched_process_exec").to_polars().row(0, named=True)
    assert (row["filename"], row["pid"], row["field_pid"]) == ("bin/family", 24001, 19163)


def test_a_field_is_null_where_an_event_lacks_it(bundled):
    frame = bundled("payloads.data").table(columns=["event", "ptr"]).to_pandas()
    assert set(frame.dropna()["event"]) == {"kmem:kmalloc"}
    assert frame.dropna()["ptr"].iloc[0] == 0xFFFF8A5E49435000


def test_batches_add_up_to_the_table(bundled):
    recording = bundled("graph.data", threads=3)
    batches = [it.to_arrow() for it in recording.batches(rows=7)]
    assert {len(it) for it in batches[:-1]} == {7}
    assert pyarrow.concat_tables(batches).to_pylist() == bundled("graph.data", threads=1).table().to_arrow().to_pylist()


def test_no_samples_still_have_a_schema(bundled):
    table = bundled("stat.data").table(columns="ip").to_arrow()
    assert (table.num_rows, table.schema.types) == (0, [pyarrow.uint64()])


def test_an_unknown_column_lists_the_known(bundled):
    with pytest.raises(ValueError, match="no column 'sym': choose from event, .*symbol"):
        bundled("flat.data").table(columns=["sym"])
