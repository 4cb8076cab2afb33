import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream.events import EVENTS, Kind, from_messages, messages, to_json_lines
from asound_stream.events.limits import LARGEST_LINK, LARGEST_MESSAGE, LONGEST_ID, LONGEST_LINE, MOST_LINES
from asound_stream.events.records import table_of
from asound_stream.events.times import EARLIEST, LATEST
from asound_stream.settings import Settings

GOOD = b'{"entity": "ann", "affiliation": "x"}'
seeded = settings(derandomize=True, max_examples=200, deadline=None)


def check(*messages, **given):
    return from_messages(messages, Settings.parse(**given))


def rows(batch):
    assert batch.events.schema == EVENTS
    return [tuple(row.values())[:5] for row in batch.events.to_pylist()]


def test_every_kind_of_event():
    batch = check(
        b'{"entity": "ann", "affiliation": "x", "time": 5, "type": "url", "note": [1]}',
        b'{"link": 88, "entities": ["bo", "ann", "bo"], "type": "travel", "time": 6}',
        b'{"forget": "ann"}\r\n\r\n{"checkpoint": true}\n',
        window="60s",
    )
    assert batch.rejects == []
    assert rows(batch) == [
        (Kind.AFFILIATION, "ann", "x", 5_000_000, None),
        (Kind.LINK, "bo", "88", 6_000_000, "travel"),
        (Kind.LINK, "ann", "88", 6_000_000, "travel"),
        (Kind.FORGET, "ann", None, None, None),
        (Kind.CHECKPOINT, None, None, None, None),
    ]


def test_long_numbers_stay_different_ids():
    ids = [123456789012345678, 123456789012345679, 10**30 + 1]
    batch = check(*(b'{"entity": %d, "affiliation": "x"}' % each for each in ids))
    assert batch.events["entity"].to_pylist() == [str(each) for each in ids]


def test_indented_json_and_a_byte_order_mark():
    batch = check(json.dumps(json.loads(GOOD), indent=2).encode(), b"\xef\xbb\xbf" + GOOD)
    assert rows(batch) == [(Kind.AFFILIATION, "ann", "x", None, None)] * 2


def test_a_bad_line_loses_no_other():
    batch = check(GOOD, GOOD + b"\n\n{oops\n" + GOOD)
    (reject,) = batch.rejects
    assert (reject.message, reject.line, reject.after, reject.raw) == (1, 3, 2, b"{oops")
    assert batch.sizes == [1, 2]


def test_a_blank_affiliation_is_counted():
    batch = check(*(b'{"entity": "a", "affiliation": %s}' % blank for blank in (b'""', b'" "', b"null")))
    assert (rows(batch), batch.rejects, batch.blank) == ([], [], 3)
    assert [blank.message for blank in batch.blanks] == [0, 1, 2]


REFUSALS = {
    "tombstone": None,
    "empty": b" \n",
    "named fields": b"[1]",
    "UTF-8": b'{"entity": "Zo\xeb", "affiliation": "x", "time": 1}',
    "entity is missing": b'{"affiliation": "x", "time": 1}',
    "time is missing": GOOD,
    "affilation": b'{"entity": "a", "affilation": "x"}',
    "lost digits": b'{"entity": 1.2345678901234568e17, "affiliation": "x"}',
    "text or a whole number": b'{"entity": true, "affiliation": "x"}',
    "end is before the start": b'{"entity": "a", "affiliation": "x", "start": 2, "end": 1}',
    "must be a number": b'{"entity": "a", "features": {"weight": [1]}}',
    "attributes must be an object": b'{"entity": "a", "attributes": "Leeds"}',
    "both affiliation and forget": b'{"entity": "a", "affiliation": "x", "forget": "a"}',
    "must be true": b'{"checkpoint": false}',
    "must be a list": b'{"link": "l", "entities": "ann"}',
    "got 0": b'{"link": "l", "entities": []}',
    "got 10,001": json.dumps({"link": "l", "entities": list(range(LARGEST_LINK + 1))}).encode(),
    "8,192 characters": json.dumps({"forget": "a" * (LONGEST_ID + 1)}).encode(),
    "4 MiB": b"1" * (LONGEST_LINE + 1),
    "16 MiB": b"1" * (LARGEST_MESSAGE + 1),
    "100,000 lines": b"1\n" * (MOST_LINES + 1),
    "nested too deeply": b'{"a":' + b"[" * 1_000_000,
    "out of range": b'{"forget": ' + b"1" * 5_000 + b"}",
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_reject_names_its_cause(cause):
    batch = check(REFUSALS[cause], window="60s")
    (reject,) = batch.rejects
    assert cause in reject.reason
    assert reject.raw == (REFUSALS[cause] or b"")
    assert rows(batch) == []


IDS = st.text(min_size=1).filter(str.strip)
TIMES = st.none() | st.integers(EARLIEST, LATEST) | st.integers(-(10**10), 10**11).map(lambda s: s * 10**6)
ROWS = st.one_of(
    st.tuples(st.just(Kind.AFFILIATION), IDS, IDS, TIMES, st.none()),
    st.tuples(st.just(Kind.LINK), IDS, IDS, TIMES, st.none() | IDS),
    st.tuples(st.just(Kind.FORGET), IDS, st.none(), TIMES, st.none()),
    st.tuples(st.just(Kind.CHECKPOINT), st.none(), st.none(), TIMES, st.none()),
)


@seeded
@given(st.lists(ROWS, min_size=1, max_size=5))
def test_json_lines_read_back_exactly(expected):
    lines = to_json_lines(table_of(expected))
    assert len(lines) == len(expected)
    assert rows(check(*lines)) == rows(check(b"\n".join(lines))) == expected


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3
)
FIELDS = st.sampled_from(
    ["entity", "affiliation", "link", "entities", "time", "type", "forget", "checkpoint"]
)
DAMAGED = st.builds(lambda at, junk: GOOD[:at] + junk + GOOD[at:], st.integers(0, 40), st.binary(max_size=4))


@seeded
@given(st.binary() | DAMAGED | st.dictionaries(FIELDS, VALUES).map(lambda event: json.dumps(event).encode()))
def test_any_bytes_are_accounted_for(message):
    batch = check(message, b'{"forget": "last"}')
    batch.events.validate(full=True)
    assert rows(batch)[-1][1] == "last"
    assert len(batch.events) > 1 or batch.rejects or batch.blank


ODD = st.sampled_from(
    [
        None,
        "",
        " ",
        "7",
        "now",
        "2026-03-01",
        "2026-03-01T12:00:00+01:00",
        True,
        0,
        -3,
        9,
        2.0,
        2.5,
        [],
        ["a"],
    ]
) | st.sampled_from([10**10, 1_772_366_400_123, 2**63, 1e300, {"a": 1}])
CHANGES = st.dictionaries(
    st.sampled_from(["entity", "affiliation", "time", "start", "end", "link", "x"]), ODD
)
FORMS = st.sampled_from([{}, {"time": 5}, {"time": "2026-03-01"}, {"start": 5}, {"start": 5, "end": 9}])


@settings(seeded, max_examples=1000)
@given(st.lists(st.tuples(FORMS, CHANGES), min_size=1, max_size=2), st.sampled_from([None, "60s"]))
def test_columns_give_what_lines_do(shapes, window):
    lines = [
        json.dumps({"entity": "a", "affiliation": "x"} | form | dict([*changes.items()][:1])).encode()
        for form, changes in shapes
    ]
    expected = check(*lines, window=window)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(messages, "FEWEST_FOR_COLUMNS", 1)
        batch = check(*lines, window=window)
    assert (batch[:3], batch.sizes) == (expected[:3], expected.sizes)


def test_many_plain_lines_are_not_checked_one_by_one(monkeypatch):
    monkeypatch.delattr(messages, "rows_of")
    batch = check(GOOD, b"\n".join([GOOD] * 500))
    assert (len(batch.events), batch.sizes) == (501, [1, 500])
