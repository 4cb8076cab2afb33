"""A number cannot show its unit, nor that it is a date. The first times of a file can raise a doubt."""

import logging
from collections.abc import Iterator

import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events import Batch, Kind
from asound_stream.events.times import SERIAL_OF_EPOCH
from asound_stream.settings import SECOND, UNITS

DATES_AS_NUMBERS = (
    (1900, 2100, "a year", "year-first"),
    (SERIAL_OF_EPOCH, 55_000, "a spreadsheet's count of days", "serial"),
    (1900_01_01, 2100_01_01, "a date", "year-first"),
)
OWN_CLOCK = 10**8 * SECOND  # 1973; a log that begins sooner counts from its own start


def doubt_first_times(name: str, batches: Iterator[Batch], has_durations: bool) -> Iterator[Batch]:
    """The unit matters only if the settings have a window or a retention."""
    for batch in batches:
        times = batch.events["time"]
        starts = times.filter(pc.equal(batch.events["kind"], int(Kind.STINT)))
        earliest, latest = pc.min_max(times).as_py().values()
        try:
            refuse_dates_as_seconds(earliest, latest)
            # Careers reach back further than logs do, so the latest start alone is cause for doubt.
            refuse_dates_as_seconds(last_start := pc.max(starts).as_py(), last_start)
        except BadInput as error:
            raise BadInput(f"{name}: {error}") from None
        if has_durations and not len(starts) and earliest is not None and 0 <= earliest < OWN_CLOCK:
            logging.getLogger(__name__).warning(
                f"{name}: the times seem to count from the log's own start. They are read as seconds, so "
                f"the first {len(times):,} events span {(latest - earliest) / UNITS['h']:,.1f} hours. "
                "Give --time-format milliseconds if that is wrong, or --time-format epoch if it is right."
            )
        yield batch
        if len(times):
            break
    yield from batches


def refuse_dates_as_seconds(earliest: int | None, latest: int | None) -> None:
    """Raise BadInput if every time in this range may be a date written as a number."""
    if earliest is None or latest is None:
        return
    for least, most, meaning, time_format in DATES_AS_NUMBERS:
        if least * SECOND <= earliest and latest < most * SECOND:
            raise BadInput(
                f"time {earliest / SECOND:.15g} could be {meaning} (--time-format {time_format}) "
                "or seconds (--time-format epoch); give one of those flags"
            )
