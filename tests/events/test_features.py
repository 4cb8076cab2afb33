import json
import math

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asound_stream import BadInput
from asound_stream.events import Kind, check_frame, from_frame, from_messages, from_record, to_json_lines
from asound_stream.events.layout import USUAL
from asound_stream.events.limits import MOST_FEATURES
from asound_stream.events.numbers import parse_number, parse_numbers
from asound_stream.settings import Settings
from tests.events.test_frames import MAKERS
from tests.files.test_reading import batches, parquet, rejects, seeded

PLAIN = Settings()
COLUMNS = {"entity": ["p", "q", "r"], "y": [1, None, None], "x": [0.1, -2e30, math.nan], "name": list("abc")}
EXPECTED = [[("x", 0.1), ("y", 1.0)], [("x", -2e30)]]


def maps(*tables):
    rows = [row for table in tables for row in table.to_pylist()]
    assert {row["kind"] for row in rows} <= {Kind.FEATURES}
    return [row["features"] for row in rows]


def value_of(text, separator=",", **layout):
    (batch,) = batches(f'entity{separator}x\na{separator}"{text}"\n', features=("x",), **layout)
    return maps(batch.events)[0][0][1]


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_the_numeric_columns_of_a_frame_are_features(library):
    make = MAKERS[library]
    batch = check_frame(make(COLUMNS | {"time": [1, 2, 3]}), PLAIN)
    assert (maps(batch.events), batch.rejects, batch.blank) == (EXPECTED, [], 1)
    assert from_messages(to_json_lines(batch.events), PLAIN).events == batch.events
    assert (
        maps(from_frame(make(COLUMNS | {"affiliation": [1, 2, 3]}), Settings("gaussian")).events) == EXPECTED
    )
    with pytest.raises(BadInput, match="no column is named 'affiliation'"):
        from_frame(make(COLUMNS), Settings("lockstep"))
    with pytest.raises(BadInput, match="'z' holds numbers as text"):
        from_frame(make(COLUMNS | {"z": ["1,5", "2", "?"]}), PLAIN)
    with pytest.raises(BadInput, match="row 1: feature 'z' must be finite"):
        from_frame(make(COLUMNS | {"z": [1.0, math.inf, 1.0]}), PLAIN)


def test_a_pandas_column_of_mixed_types():
    assert maps(from_frame(pd.DataFrame({"entity": ["a", 1], "x": [1, pd.NA]}), PLAIN).events) == [[("x", 1)]]
    with pytest.raises(BadInput, match="row 1: feature 'x' must be a finite number; got 'tall'"):
        from_frame(pd.DataFrame({"entity": ["a", "b"], "x": [1, "tall"]}), PLAIN)


OBJECTS = [{"y": 1, "x": 0.1}, {"x": -2e30, "y": None}, {"x": None, "y": None}]
NESTED = [{"entity": "p", "features": each} for each in OBJECTS]
FILES = {
    "csv": ("entity,y,X,name\np,1,.1,a\nq,NA,-2.00000E+30,b\nr,,nan,c\n", ("y", "x")),
    "parquet": (parquet(COLUMNS), ("y", "x")),
    "flat json": ("\n".join(json.dumps({"entity": "p", "z": 5} | each) for each in OBJECTS), ("y", "x")),
    "json": ("\n".join(map(json.dumps, NESTED)), ()),
    "parquet structs": (parquet(pa.Table.from_pylist(NESTED)), ()),
}


@pytest.mark.parametrize(("content", "names"), FILES.values(), ids=FILES)
def test_files(content, names):
    found = list(batches(content, features=names))
    assert maps(*(batch.events for batch in found)) == EXPECTED
    assert sum(batch.blank for batch in found) == 1
    with pytest.raises(BadInput, match=r"named .*'w'"):
        list(batches(content, features=("x", "w")))


def test_only_retention_needs_a_time():
    with pytest.raises(BadInput, match="the time is missing"):
        from_record(NESTED[0], Settings.parse(retention="1d"))
    with pytest.raises(BadInput, match="no column is named 'time'"):
        from_frame(pa.table(COLUMNS), Settings.parse(retention="1d"))


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({"x": 1.1e100}, "must be finite"),
        ({"x": -(10**400)}, "must be finite"),
        ({"x": True}, "must be a number"),
        ({"x": "tall"}, "must be a finite number"),
        ({" ": 1}, "name is blank"),
        ({1: 1, "1": 2}, "the same name"),
        ([1, 2], "must be an object"),
        (dict.fromkeys(range(MOST_FEATURES + 1), 0), "at most 1,000 features"),
    ],
)
def test_bad_features(features, cause):
    with pytest.raises(BadInput, match=cause):
        from_record({"entity": "a", "features": features}, PLAIN)


@pytest.mark.parametrize("label", ["Total", "TOTALS", "Grand Total", "Subtotal:"])
def test_a_row_of_totals_is_a_bad_row(label):
    found = list(batches(f"entity,x\nTotal Oil,1\nb,2\n{label},3\n", features=("x",), skip=True))
    assert maps(found[0].events) == [[("x", 1)], [("x", 2)]]
    assert [(line, "row of totals" in reason) for line, reason in rejects(found)] == [(4, True)]
    with pytest.raises(BadInput, match=r"row 1: .* row of totals"):
        from_frame(pd.DataFrame({"entity": ["a", label], "x": [1, 1]}), PLAIN)


def test_a_bad_cell_names_its_line():
    found = rejects(batches("entity,x\na,1\nb,inf\nc,5 kg\nd,1e101\n", features=("x",), skip=True))
    assert [line for line, _ in found] == [3, 4, 5]


@pytest.mark.parametrize("text", ["1234,5", "1.234,5", "1,234.5", "1 234,5", "1'234.50", "1,2345e3"])
@pytest.mark.parametrize("separator", ",;")
def test_a_number_with_one_reading_needs_no_flag(text, separator):
    assert value_of(text, separator) == 1234.5


def test_a_number_with_two_readings_does():
    for text, separator in (("1,234", ","), ("1,234", ";"), ("1.234", ";")):
        with pytest.raises(BadInput, match=r"line 2: .* \(--decimal point\) or .* \(--decimal comma\)"):
            value_of(text, separator)
    assert value_of("1.234") == value_of("1.234", ";", decimal="point") == 1.234
    assert value_of("1,234", decimal="comma") == 1.234
    assert value_of("1,234", decimal="point") == value_of("1.234", decimal="comma") == 1234
    with pytest.raises(BadInput, match="with a decimal comma"):
        value_of("1.5", decimal="comma")


@seeded
@given(st.text("0129.,e+-xnaif_", max_size=6) | st.floats().map(repr))
def test_a_column_is_read_as_its_values_are(text):
    faults = {}
    (found,) = parse_numbers(pa.array([text], pa.large_string()), "x", USUAL, faults)
    try:
        expected = parse_number(text, "x", USUAL)
    except BadInput as error:
        assert faults == {0: str(error)}
    else:
        assert not faults
        assert math.isnan(found) if expected is None else found == expected
