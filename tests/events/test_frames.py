from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from asound_stream import BadInput, Detector, GroupFinder
from asound_stream.events import EVENTS, Kind, check_frame, from_frame, from_record
from asound_stream.settings import Settings

PLAIN = Settings()
WINDOWED = Settings.parse(window="60s")
MAKERS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "dicts": lambda columns: pa.table(columns).to_pylist(),
}
every_frame = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def rows(events):
    assert events.schema == EVENTS
    return [tuple(row.values())[:5] for row in events.to_pylist()]


@every_frame
def test_affiliations(make):
    columns = {
        "entity": [123456789012345678, 123456789012345679, 7],
        "affiliation": ["NA", " ", "007"],
        "time": [datetime(1970, 1, 1, 0, 0, 1), None, datetime(1970, 1, 1, 0, 0, 2)],
        "type": ["url", "url", "url"],
    }
    batch = check_frame(make(columns), WINDOWED)
    assert rows(batch.events) == [
        (Kind.AFFILIATION, "123456789012345678", "NA", 1_000_000, None),
        (Kind.AFFILIATION, "7", "007", 2_000_000, None),
    ]
    assert (batch.rejects, batch.blank) == ([], 1)


@every_frame
def test_links_by_row_and_by_list(make):
    expected = [(Kind.LINK, name, "1", None, "call") for name in ("ann", "bo")]
    by_row = {"link": [1, 1], "entity": ["ann", "bo"], "type": ["call", "call"]}
    by_list = {"link": [1], "entities": [["ann", "bo", "ann"]], "type": ["call"]}
    assert (
        rows(from_frame(make(by_row), PLAIN).events)
        == rows(from_frame(make(by_list), PLAIN).events)
        == expected
    )


@every_frame
def test_kinds_may_mix(make):
    columns = {
        "entity": ["ann", "bo", None, None],
        "affiliation": ["x", None, None, None],
        "link": [None, "l", None, None],
        "forget": [None, None, "ann", None],
        "checkpoint": [None, None, None, True],
    }
    assert from_frame(make(columns), PLAIN).events["kind"].to_pylist() == [0, 1, 3, 2]


@every_frame
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"entity": ["ann", None]}, "row 1: the entity is missing"),
        ({"entity": [1.0, 1e18]}, "row 1: .* lost digits"),
        ({"entity": ["ann", "a" * 9000]}, "row 1: entity is longer"),
        ({"time": [1, None]}, "row 1: the time is missing"),
        ({"time": ["1", "soon"]}, "row 1: time 'soon'"),
        ({"link": [None, "l"]}, "row 1: .* both"),
    ],
)
def test_a_bad_row_is_named(make, change, cause):
    with pytest.raises(BadInput, match=cause):
        from_frame(
            make({"entity": ["ann", "bo"], "affiliation": ["x", "y"], "time": [1, 2]} | change), WINDOWED
        )


@every_frame
def test_no_rows(make):
    assert rows(from_frame(make({"entity": [], "affiliation": [], "time": []}), WINDOWED).events) == []


def test_what_pandas_does_to_ids():
    frame = pd.DataFrame({"Entity": [1, "bo", 3], "affiliation": [5, 6, np.nan], "other": [{}, 1, "x"]})
    assert [row[1:3] for row in rows(from_frame(frame, PLAIN).events)] == [("1", "5"), ("bo", "6")]


def test_categories():
    columns = {"entity": ["ann", "bo"], "affiliation": ["x", "x"]}
    for frame in (pd.DataFrame(columns, dtype="category"), pl.DataFrame(columns).cast(pl.Categorical)):
        assert [row[1:3] for row in rows(from_frame(frame, PLAIN).events)] == [("ann", "x"), ("bo", "x")]


def test_a_column_of_lists_gives_an_affiliation_for_each_item():
    batch = check_frame(
        pl.DataFrame({"entity": ["a", "b", "c"], "affiliation": [["x", "y"], [], ["z"]]}), PLAIN
    )
    assert [row[1:3] for row in rows(batch.events)] == [("a", "x"), ("a", "y"), ("c", "z")]
    assert batch.blank == 1


def test_floats_too_narrow_for_their_values_are_refused():
    columns = {"entity": ["a"], "affiliation": ["x"]}
    with pytest.raises(BadInput, match="32-bit"):
        from_frame(pd.DataFrame(columns | {"time": np.float32([1_772_366_401])}), PLAIN)
    with pytest.raises(BadInput, match="lost digits"):
        from_frame(pd.DataFrame(columns | {"entity": np.float32([2**24 + 1])}), PLAIN)


def test_checked_events_keep_their_kinds():
    events = from_frame([{"link": "l", "entities": ["a"]}, {"forget": "a"}], PLAIN).events
    assert rows(from_frame(events, PLAIN).events) == [
        (Kind.LINK, "a", "l", None, None),
        (Kind.FORGET, "a", None, None, None),
    ]


@pytest.mark.parametrize(
    "frame", ["log.csv", {"entity": "ann"}, None, pl.LazyFrame({"entity": ["ann"]})], ids=type
)
def test_other_things_are_refused(frame):
    with pytest.raises(BadInput, match="expected a pandas"):
        from_frame(frame, PLAIN)


def test_one_record():
    event = {"entity": np.int64(7), "affiliation": "x", "time": np.float64(1.5)}
    assert rows(from_record(event, WINDOWED)) == [(Kind.AFFILIATION, "7", "x", 1_500_000, None)]
    assert rows(from_record(event | {"affiliation": pd.NA}, WINDOWED)) == []
    assert from_record({"link": "l", "entities": set("cab")}, PLAIN)["entity"].to_pylist() == ["a", "b", "c"]
    with pytest.raises(BadInput, match="not valid Unicode"):
        from_record(event | {"entity": "\ud800"}, PLAIN)


@pytest.mark.parametrize("make_learner", [Detector, GroupFinder])
def test_blank_rows_are_skipped_and_counted(make_learner):
    learner = make_learner()
    learner.learn_many(pd.DataFrame({"entity": ["a", "b", "c"], "affiliation": [None, "x", " "]}))
    learner.learn_one({"entity": "d", "affiliation": ""})
    assert (learner.progress.applied, learner.progress.blank) == (1, 3)
