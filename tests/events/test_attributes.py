import json

import pandas as pd
import pytest

from asound_stream import BadInput, Detector
from asound_stream.events import Kind, from_frame, from_messages, from_record, to_json_lines
from asound_stream.files import Layout, read
from asound_stream.settings import Settings

WINDOWED = Settings.parse(window="60s")
ANN = {"entity": "ann", "attributes": {"city": "Leeds", "floor": 3.0, "staff": True, "team": None}}
AS_TEXT = {"city": "Leeds", "floor": "3", "staff": "true", "team": None}


def described(events):
    assert set(events["kind"].to_pylist()) == {Kind.ATTRIBUTES}
    return {row["entity"]: json.loads(row["attributes"]) for row in events.to_pylist()}


def read_table(tmp_path, text, *names):
    (path := tmp_path / "people.csv").write_text(text)
    return next(read([path], WINDOWED, Layout(attributes=names))).events


def test_values_become_text_and_need_no_time():
    events = from_record(ANN, WINDOWED)
    assert described(events) == {"ann": AS_TEXT}
    assert from_messages(to_json_lines(events), WINDOWED).events == events
    assert from_frame(pd.DataFrame([ANN]), WINDOWED).events == events


@pytest.mark.parametrize("given", [{}, {" ": 1}, {"tags": [1]}, ["city"], dict.fromkeys(range(101))])
def test_what_is_no_set_of_categories_is_refused(given):
    with pytest.raises(BadInput, match="attribute"):
        from_record({"entity": "ann", "attributes": given}, WINDOWED)


def test_a_table_gives_the_named_columns(tmp_path):
    events = read_table(tmp_path, "Entity;City;age;note\nann;Leeds;30;x\nbo;;41;y\n", "city", "age")
    assert described(events) == {"ann": {"city": "Leeds", "age": "30"}, "bo": {"city": None, "age": "41"}}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("entity,city\nann,Leeds\n", "no column is named 'age'.* --attributes"),
        ("entity,town\nann,Leeds\n", "no column is named 'city' or 'age'"),
        ("link,entity,city,age\n1,ann,Leeds,3\n", "a table of their own"),
        ("entity,city,age\nann,Leeds,3\n,York,4\n", "line 3: the entity is missing"),
    ],
)
def test_a_flawed_table_is_refused(tmp_path, text, complaint):
    (path := tmp_path / "people.csv").write_text(text)
    with pytest.raises(BadInput, match=complaint):
        list(read([path], WINDOWED, Layout(attributes=("city", "age"))))


def test_the_pair_detector_counts_attributes_and_passes_over_them():
    detector = Detector()
    assert detector.learn_one(ANN) == []
    assert (detector.progress.applied, detector.progress.sequence, detector.entity_count) == (1, 1, 0)
