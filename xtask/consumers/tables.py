"""tables.py duckdb|spark DIR SQL...: prints the rows of queries on exported Parquet tables."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

TABLES = ("recordings", "samples", "stacks", "frames")

Engine = Callable[[str], Sequence[Sequence[object]]]


def duckdb(directory: Path) -> Engine:
    connection = import_module("duckdb").connect()
    for table in TABLES:
        connection.read_parquet(str(directory / f"{table}.parquet")).create_view(table)
    return lambda query: connection.sql(query).fetchall()


def spark(directory: Path) -> Engine:
    session = (
        import_module("pyspark.sql")
        .SparkSession.builder.master("local[1]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "1")
        .getOrCreate()
    )
    for table in TABLES:
        frame = session.read.parquet(str(directory / f"{table}.parquet"))
        frame.createOrReplaceTempView(table)
    return lambda query: session.sql(query).collect()


def main(name: str, directory: str, *queries: str) -> None:
    engine = {"duckdb": duckdb, "spark": spark}[name](Path(directory))
    for query in queries:
        for row in engine(query):
            print(*row, sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
