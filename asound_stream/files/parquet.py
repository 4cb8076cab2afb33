"""Reads Parquet."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

import msgspec
import pyarrow as pa
import pyarrow.parquet

from asound_stream.errors import BadInput
from asound_stream.events.batch import Batch
from asound_stream.events.columns import find_roles
from asound_stream.events.layout import Layout
from asound_stream.events.screening import Gate
from asound_stream.events.tables import check_table

BATCH_ROWS = 65_536


def read_parquet(
    name: str, file: IO[bytes], layout: Layout, gate: Gate, report: Callable[[float], None]
) -> Iterator[Batch]:
    """`report` hears the share of the rows that have been read."""
    try:
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        header = parquet.schema_arrow.names
        names = {role: header[at] for role, at in find_roles(header, layout, gate.needs_time).items()}
        done = 0
        for rows in parquet.iter_batches(BATCH_ROWS, columns=list(set(names.values())), use_threads=False):
            rows.validate(full=True)  # Parquet's text is not checked to be UTF-8 as it is read
            cells = {role: rows[column] for role, column in names.items()}
            yield check_table(cells, gate, layout, partial(_locate, name, rows, done))
            done += len(rows)
            report(done / parquet.metadata.num_rows)
    except BadInput as error:
        raise type(error)(f"{name}: {error}") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BadInput(f"{name}: the Parquet file cannot be read: {error}") from None


def _locate(name: str, rows: pa.RecordBatch, rows_before: int, row: int) -> tuple[str, bytes]:
    try:
        raw = msgspec.json.encode(rows.slice(row, 1).to_pylist()[0], enc_hook=str)
    except (ValueError, OverflowError):  # a time that Python cannot hold
        raw = b""
    return f"{name} row {rows_before + row + 1}", raw
