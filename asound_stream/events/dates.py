"""Dates and clock times as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from asound_stream.errors import BadInput
from asound_stream.events.layout import TimeFormat

CLOCK = re.compile(
    r"""(?:\bat\s+|(?<=\d)T|\b)
    (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?
    \s*(?:(?P<half>[ap])\.?m\b\.?)?
    \s*(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?(?:\s*UTC)?(?!\w)""",
    re.VERBOSE | re.IGNORECASE,
)
WEEKDAY_OR_ORDINAL = re.compile(
    r"^\s*(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", re.IGNORECASE
)
CLEAR_FORMS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
ORDERED_FORMS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}


def parse_written(text: str, time_format: TimeFormat | None) -> datetime:
    """Read "3/14/2026 2:05 PM" or "Sat, 14 Mar 2026 14:05:00 GMT". Raises ValueError for other text."""
    clock = CLOCK.search(text)
    if not clock:
        return _parse_day(text, time_format)
    day = _parse_day(f"{text[: clock.start()]} {text[clock.end() :]}".strip(), time_format)
    hour = int(clock["hour"])
    if clock["half"]:
        if hour > 12:
            raise ValueError(text)
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    return day.replace(
        hour=hour,
        minute=int(clock["minute"]),
        second=int(clock["second"] or 0),
        microsecond=int((clock["fraction"] or "")[:6].ljust(6, "0")),
        tzinfo=timezone(-offset if clock["sign"] == "-" else offset),
    )


@lru_cache(maxsize=4096)
def _parse_day(text: str, time_format: TimeFormat | None) -> datetime:
    day = _read_day(text, time_format)
    if day.year >= 2040 and str(day.year) not in text:  # careers reach back to the 1940s
        raise BadInput(f"the date {text!r} could be in {day.year - 100} or {day.year}; write the whole year")
    return day


def _read_day(text: str, time_format: TimeFormat | None) -> datetime:
    words = " ".join(re.findall(r"[^-/.,\s]+", WEEKDAY_OR_ORDINAL.sub("", text)))
    if day := _first_fit(words, CLEAR_FORMS):
        return day
    orders = [time_format] if time_format in ORDERED_FORMS else list(ORDERED_FORMS)
    readings = {order: day for order in orders if (day := _first_fit(words, ORDERED_FORMS[order]))}
    if len(set(readings.values())) > 1:
        choices = " or ".join(f"{day:%Y-%m-%d} (--time-format {order})" for order, day in readings.items())
        raise BadInput(f"the date {text!r} could be {choices}; give that flag, or write it in ISO 8601")
    if not readings:
        raise ValueError(text)
    return readings.popitem()[1]


def _first_fit(words: str, forms: tuple[str, ...]) -> datetime | None:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC)
    return None
