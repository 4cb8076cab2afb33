"""The start and end of a dated stint. `parse_span` is the rule, and `parse_spans` its fast form."""

from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from asound_stream.errors import BadInput
from asound_stream.events.cells import NO_VALUE, Faults, blame
from asound_stream.events.layout import TimeFormat
from asound_stream.events.times import parse_time, parse_times
from asound_stream.settings import SECOND

# Exports write an open end as a word, or as a day that never comes: 2099-12-31, 4712-12-31, 9999-12-31.
OPEN_WORDS = NO_VALUE | {"present", "current", "now", "ongoing", "open", "active", "infinity"}
OPEN_WORDS |= {"0000-00-00", "0000-00-00 00:00:00"}
NEVER = 4_102_358_400 * SECOND  # 2099-12-31
NEVER_AS_EPOCH = (253_402_214_400_000, 253_402_300_799_000, 253_402_300_799_999)  # by size, a day in 1978

NO_START = "the start is missing"
BACKWARDS = "the end is before the start; leave it blank if the stint is still open"


def parse_span(given_start: Any, given_end: Any, time_format: TimeFormat | None) -> tuple[int, int | None]:
    start = parse_time(given_start, time_format, "start")
    if start is None:
        raise BadInput(NO_START)
    if isinstance(given_end, str) and given_end.strip().lower() in OPEN_WORDS:
        return start, None
    end = parse_time(given_end, time_format, "end")
    if end is None or end >= NEVER or end in NEVER_AS_EPOCH:
        return start, None
    if end < start:
        raise BadInput(BACKWARDS)
    return start, end


def parse_spans(
    starts: pa.Array, ends: pa.Array, wanted: pa.Array, time_format: TimeFormat | None, faults: Faults
) -> tuple[pa.Array, pa.Array]:
    """Only the `wanted` rows must have a start."""
    start = parse_times(starts, time_format, faults, "start")
    blame(pc.and_(start.is_null(), wanted), NO_START, faults)
    end = parse_times(ends, time_format, faults, "end", OPEN_WORDS)
    is_open = reduce(pc.or_, [pc.greater_equal(end, NEVER), *(pc.equal(end, day) for day in NEVER_AS_EPOCH)])
    end = pc.if_else(is_open, None, end) if is_open.true_count else end
    blame(pc.less(end, start), BACKWARDS, faults)
    return start, end
