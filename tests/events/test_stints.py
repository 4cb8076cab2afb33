from datetime import UTC, date, datetime

import pytest

from asound_stream import BadInput
from asound_stream.events import Kind, check_frame, from_frame, from_messages, to_json_lines
from asound_stream.settings import Settings
from tests.events.test_frames import every_frame
from tests.files.test_reading import batches, parquet, rejects

PLAIN = Settings()
HEADER = "entity,affiliation,start,end\n"


def at(*moment):
    return int(datetime(*moment, tzinfo=UTC).timestamp()) * 10**6


def spans(*tables):
    rows = [row for table in tables for row in table.to_pylist()]
    assert {row["kind"] for row in rows} <= {Kind.STINT}
    return [(row["time"], row["end"]) for row in rows]


def spans_in(content, **layout):
    return spans(*(batch.events for batch in batches(content, **layout)))


@every_frame
def test_frames_and_their_json(make):
    columns = {
        "entity": ["a", "b", "c"],
        "affiliation": ["x", "x", None],
        "start": [date(1871, 5, 4), date(2019, 4, 1), None],
        "end": [date(1871, 5, 4), None, None],
    }
    batch = check_frame(make(columns), Settings.parse(retention="1d"))
    assert spans(batch.events) == [(at(1871, 5, 4), at(1871, 5, 4)), (at(2019, 4, 1), None)]
    assert (batch.rejects, batch.blank) == ([], 1)
    assert from_messages(to_json_lines(batch.events), PLAIN).events == batch.events


@pytest.mark.parametrize(
    "end",
    [
        *("", " ", "NULL", "N/A", "Present", "current", r"\N", "infinity", "0000-00-00", "2099-12-31"),
        *("9999-12-31", "9999-12-31 23:59:59", "12/31/9999", "4712-12-31", "253402300799", "253402300799000"),
    ],
)
def test_open_ends(end):
    expected = [(at(1960, 4, 1), None)]
    assert spans_in(f"{HEADER}a,x,1960-04-01,{end}\n") == expected
    event = {"entity": "a", "affiliation": "x", "start": "1960-04-01", "end": end}
    assert spans(from_frame([event], PLAIN).events) == expected


@every_frame
@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("2020-01-02", "2020-01-01", "the end is before the start"),
        (None, "2020-01-01", "the start is missing"),
        (None, None, "the start is missing"),
        ("present", None, "start 'present' is not"),
        ("2020-01-01", "soon", "end 'soon' is not"),
        ("14-Mar-65", None, ".* could be in 1965 or 2065"),
    ],
)
def test_bad_rows(make, start, end, cause):
    columns = {"entity": ["a", "b"], "affiliation": ["x", "x"], "start": ["2001-01-01", start]}
    with pytest.raises(BadInput, match=f"row 1: {cause}"):
        from_frame(make(columns | {"end": [None, end]}), PLAIN)


@pytest.mark.parametrize(
    "content",
    [
        "entity,affiliation,From,To,time\na,x,2019-04-01,2020-04-01,?\nb,x,2019-04-01,,?\n",
        '{"entity":"a","affiliation":"x","from":"2019-04-01","to":"2020-04-01"}\n'
        '{"entity":"b","affiliation":"x","from":"2019-04-01"}',
        parquet(
            {
                "entity": ["a", "b"],
                "affiliation": ["x", "x"],
                "from": [date(2019, 4, 1)] * 2,
                "to": [date(2020, 4, 1), date.max],
            }
        ),
    ],
    ids=["csv", "json", "parquet"],
)
def test_flags_name_other_columns(content):
    expected = [(at(2019, 4, 1), at(2020, 4, 1)), (at(2019, 4, 1), None)]
    assert spans_in(content, start="from", end="to") == expected
    with pytest.raises(BadInput, match="named 'until'"):
        spans_in(content, start="from", end="until")
    with pytest.raises(BadInput, match="named 'since'"):
        spans_in(content, start="since", end="to")


def test_a_table_with_no_ends_is_open_unless_a_column_looks_like_them():
    assert spans_in("entity,affiliation,start,gender\na,x,2019-04-01,f\n") == [(at(2019, 4, 1), None)]
    with pytest.raises(BadInput, match="'End Date' holds the ends, name it with --end"):
        spans_in("entity,affiliation,start,End Date\na,x,2019-04-01,2020-04-01\n")


def test_old_years_and_serial_days_are_not_read_as_seconds():
    years, days = f"{HEADER}a,x,1871,1875\nb,x,1990,9999\n", f"{HEADER}a,x,18264,18265\nb,x,36526,\n"
    for content, flag in ((years, "year-first"), (days, "serial")):
        with pytest.raises(BadInput, match=f"--time-format {flag}"):
            spans_in(content)
    assert spans_in(years, time_format="year-first")[0] == (at(1871, 1, 1), at(1875, 1, 1))
    assert spans_in(days, time_format="serial")[0] == (at(1950, 1, 1), at(1950, 1, 2))


def test_links_have_no_dates():
    event = '{"link": "l", "entities": ["a"], "start": "2019-04-01"}'
    assert "a link has a time" in rejects(batches(event, skip=True))[0][1]
    with pytest.raises(BadInput, match="a link has a time"):
        spans_in("link,entity,start\nl,a,2019-04-01\n")
