import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest

from asound_stream.alerts import Evidence
from asound_stream.files import Output

ROW = {
    "a": "=1+1",
    "score": -0.1 - 0.2,
    "shared": np.int64(3),
    "time": datetime(2026, 3, 1, 12, 0, 0, 5, tzinfo=UTC),
    "note": None,
    "evidence": (Evidence("x", 2, 1.5, 1, 2),),
}
EVIDENCE = [{"affiliation": "x", "crowd": 2, "weight": 1.5, "sequence_a": 1, "sequence_b": 2}]


def written(format, columns, *writes):
    """What has reached the file, whose locale knows only ASCII unless it is a table's."""
    file = io.BytesIO()
    stream = io.TextIOWrapper(file, encoding="utf-8" if format == "table" else "ascii")
    output = Output(columns, format, stream)
    for rows in writes:
        output.write(rows)
    return file.getvalue().decode()


def test_json_lines_are_exact():
    line = written("jsonl", list(ROW), [ROW | {"other": 1}])
    assert json.loads(line) == ROW | {"time": "2026-03-01T12:00:00.000005Z", "evidence": EVIDENCE}


def test_csv_escapes_text_and_leaves_numbers():
    header, row = csv.reader(io.StringIO(written("csv", list(ROW), [], [ROW])))
    assert header == list(ROW)
    assert row[:5] == ["'=1+1", "-0.30000000000000004", "3", "2026-03-01T12:00:00.000005Z", ""]
    assert json.loads(row[5]) == EVIDENCE


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *[(name, "'" + name) for name in ("@ann", "+1", "-1+A1", " =A1", "\tx", "\r=A1")],
        *[(name, name) for name in ("-1001234", "Zoë", "a=b", 'a,"b"', "a\r=b", "a\nb")],
    ],
)
def test_csv_cells(name, cell):
    assert list(csv.reader(io.StringIO(written("csv", ["a"], [{"a": name}]), newline=""))) == [["a"], [cell]]


@pytest.mark.parametrize(("format", "expected"), [("csv", "a,b\n"), ("table", "a  b\n-  -\n"), ("jsonl", "")])
def test_no_rows_gives_one_header(format, expected):
    assert written(format, ["a", "b"], [], []) == expected


def test_many_rows_from_a_generator():
    lines = written("csv", ["n"], ({"n": n} for n in range(2_500))).split()
    assert lines == ["n", *map(str, range(2_500))]


def test_a_table_lines_up_and_keeps_names_as_text():
    first = [{"a": "[red]\x1b[2J", "score": 12.5}, {"a": "日本", "score": 2.0}]
    assert written("table", ["a", "score"], first, [{"a": "x\ny", "score": 1.0}]).splitlines() == [
        "a               score",
        "------------  -------",
        "[red]\\x1b[2J  12.5000",
        "日本           2.0000",
        "x\\ny           1.0000",
    ]
