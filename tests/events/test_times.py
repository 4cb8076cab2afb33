import time
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream import BadInput
from asound_stream.events.times import parse_time, parse_times

NOON = 1_773_489_600_000_000  # 2026-03-14T12:00:00Z
HOUR = 3_600_000_000


def as_column(values, time_format=None):
    faults = {}
    return parse_times(pa.array(values), time_format, faults).to_pylist(), faults


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *[(NOON * 1000 // unit, NOON) for unit in (10**9, 10**6, 10**3, 1)],
        *[(str(NOON * 1000 // unit), NOON) for unit in (10**9, 10**6, 10**3, 1)],
        (140400, 39 * HOUR),
        (0, 0),
        (-428_720_400_000, -428_720_400_000_000),
        (1773489600.518101, NOON + 518_101),
        ("1773489600.518101", NOON + 518_101),
        ("1773489600,25", NOON + 250_000),
        ("1,773,489,600", NOON),
        ("1.773.489.600,5", NOON + 500_000),
        ("1.7734896e+09", NOON),
        ("2026-03-14", NOON - 12 * HOUR),
        ("2026-03-14T12:00:00Z", NOON),
        ("2026-03-14 12:00", NOON),
        ("2026-03-14T13:00:00+01:00", NOON),
        ("2026-03-14T12:00:00.123456789Z", NOON + 123_456),
        ("20260314T120000Z", NOON),
        ("2026-03-14 12:00:00 UTC", NOON),
        ("2026-03-14 07:00:00 -0500", NOON),
        ("2026/3/14 12:00", NOON),
        ("3/14/2026 12:00 PM", NOON),
        ("3/14/2026 12:00:00 AM", NOON - 12 * HOUR),
        ("3/14/26 1:00 pm", NOON + HOUR),
        ("14.03.2026 12:00", NOON),
        ("03/03/2026 12:00", NOON - 11 * 24 * HOUR),
        ("14-Mar-26", NOON - 12 * HOUR),
        ("March 14th, 2026 at 12:00", NOON),
        ("Sat, 14 Mar 2026 12:00:00 GMT", NOON),
        ("Sat Mar 14 14:00:00 +0200 2026", NOON),
        (datetime(2026, 3, 14, 12), NOON),
        (datetime(2026, 3, 14, 14, tzinfo=timezone(timedelta(hours=2))), NOON),
        (date(2026, 3, 14), NOON - 12 * HOUR),
        (pd.Timestamp("2026-03-14 13:00", tz="Europe/Berlin"), NOON),
        (np.datetime64("2026-03-14T12:00:00"), NOON),
        (np.int32(1_773_489_600), NOON),
        ("  ", None),
        (float("nan"), None),
    ],
)
def test_a_time_reads_the_same_alone_and_in_a_column(value, expected):
    assert parse_time(value) == expected
    assert as_column([value, None]) == ([expected, None], {})


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2026", r"2026-02-01 \(--time-format day-first\) or 2026-01-02 \(--time-format month-first\)"),
        ("14/03/26", "year-first"),
        (50_000_000_000, "likely size"),
        ("20260314120000", "year-first"),
        ("1.77349E+12", "rounded by a spreadsheet"),
        ("2026-02-30", "not an epoch or a date"),
        ("2026-03-14 12:00 EST", "not an epoch or a date"),
        ("2026-03-14+01:00", "not an epoch or a date"),
        ("3/14/2026 13:00 PM", "not an epoch or a date"),
        ("12:00", "not an epoch or a date"),
        ("0x10", "not an epoch or a date"),
        ("0000-01-01", "not an epoch or a date|outside the years"),
        (float("inf"), "likely size"),
        (True, "not an epoch or a date"),
    ],
)
def test_a_doubtful_time_is_refused(value, cause):
    with pytest.raises(BadInput, match=cause):
        parse_time(value)
    assert list(as_column([None, value])[1]) == [1]


@pytest.mark.parametrize(
    ("text", "time_format", "expected"),
    [
        ("01/02/2026", "day-first", datetime(2026, 2, 1)),
        ("01/02/2026", "month-first", datetime(2026, 1, 2)),
        ("26/02/01", "year-first", datetime(2026, 2, 1)),
        ("20260201", "year-first", datetime(2026, 2, 1)),
        ("20260201123005", "year-first", datetime(2026, 2, 1, 12, 30, 5)),
        ("2026", "year-first", datetime(2026, 1, 1)),
        ("46082.5", "serial", datetime(2026, 3, 1, 12)),
        ("46082", "epoch", datetime(1970, 1, 1, 12, 48, 2)),
    ],
)
def test_the_time_format_settles_it(text, time_format, expected):
    assert as_column([text], time_format) == ([expected.replace(tzinfo=UTC).timestamp() * 10**6], {})


def test_a_date_against_the_given_order_is_refused():
    with pytest.raises(BadInput, match="day-first"):
        parse_time("3/14/2026", "day-first")


def test_units_and_forms_may_mix_in_a_column():
    assert as_column(["1773489600", "1773489600000"]) == ([NOON, NOON], {})
    assert as_column(["2026-03-14 12:00", "2026-03-14T12:00Z", "1773489600"]) == ([NOON] * 3, {})


def test_the_machines_zone_changes_nothing(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "NZST-12")
        time.tzset()
        found = [
            parse_time(each) for each in ("2026-03-14 12:00", "14 Mar 2026 12:00", datetime(2026, 3, 14, 12))
        ]
        found += as_column(["2026-03-14 12:00"])[0]
    time.tzset()
    assert found == [NOON] * 4


NUMBERS = st.from_regex(r"-?[0-9]{1,20}(\.[0-9]{1,9})?", fullmatch=True)
NEARLY_ISO = st.from_regex(
    r"[012][09][0-9]{2}-[01][0-2]-[0-3][0-9]([T ][0-2][0-4](:[0-6]0(:[056]0(\.[0-9]{1,9})?)?)?"
    r"(Z|[+-][0-2][04](:?[036]0)?)?)?",
    fullmatch=True,
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.one_of(st.lists(each, min_size=1, max_size=2) for each in (NUMBERS, NEARLY_ISO, st.floats())))
def test_columns_follow_the_rule_for_single_values(values):
    times, faults = as_column(values)
    for row, value in enumerate(values):
        if row in faults:
            with pytest.raises(BadInput):
                parse_time(value)
        else:
            assert times[row] == parse_time(value)
