"""Samples in columns."""

from __future__ import annotations

import importlib
from typing import Any

from ._ferf import Batch


class Table:
    """Samples in Arrow's layout, which pyarrow, pandas, Polars and DuckDB take without a copy."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return self._batch.columns()

    def __len__(self) -> int:
        return len(self._batch)

    def __repr__(self) -> str:
        return f"<ferf.Table of {len(self)} samples: {', '.join(self.columns)}>"

    def __arrow_c_schema__(self) -> object:
        return self._batch.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The interface lets a producer keep its own schema: the consumer then casts.
        return self._batch.stream()

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`."""
        return importlib.import_module("pyarrow").table(self)

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        return importlib.import_module("polars").DataFrame(self)

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`, by way of pyarrow.

        Integers get pandas's nullable types: as floats, addresses and times would lose their last digits.
        """
        arrow, pandas = importlib.import_module("pyarrow"), importlib.import_module("pandas")
        types = {
            arrow.int32(): pandas.Int32Dtype(),
            arrow.int64(): pandas.Int64Dtype(),
            arrow.uint64(): pandas.UInt64Dtype(),
        }
        return self.to_arrow().to_pandas(types_mapper=types.get)
