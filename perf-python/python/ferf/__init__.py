"""Linux perf recordings as samples or Arrow tables, and live events.

>>> recording = ferf.open("perf.data")
>>> for sample in recording.samples():
...     print(sample.comm, sample.symbol)
>>> frame = polars.DataFrame(recording.table())
"""

from ._counting import Count, Counters, count
from ._ferf import VERSION as __version__
from ._ferf import DamagedError, Error, FormatError, LossWarning, Record, Sample
from ._recording import Event, Field, Header, Recording, open
from ._sampling import Recorder
from ._table import Table
from ._values import Branch, Frame

__all__ = [
    "Branch",
    "Count",
    "Counters",
    "DamagedError",
    "Error",
    "Event",
    "Field",
    "FormatError",
    "Frame",
    "Header",
    "LossWarning",
    "Record",
    "Recorder",
    "Recording",
    "Sample",
    "Table",
    "__version__",
    "count",
    "open",
]
