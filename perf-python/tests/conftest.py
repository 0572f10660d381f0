from pathlib import Path

import ferf
import pytest

TESTDATA = Path(__file__).parents[2] / "testdata"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


@pytest.fixture
def testdata():
    return TESTDATA


@pytest.fixture
def bundled():
    """Opens a bundled recording, or a file made from one."""

    def opened(name, **options):
        return ferf.open(TESTDATA / name, symfs=TESTDATA / "symfs", kallsyms=TESTDATA / "kallsyms", **options)

    return opened


@pytest.fixture
def perf_text():
    """What real perf 7.3 printed for a recording."""
    return lambda name, command="script": (TESTDATA / "expected" / name / f"{command}@7.3.txt").read_text()
