"""Turns what users send into the checked table `EVENTS`, and back into JSON."""

from asound_stream.events.batch import Batch, Reject
from asound_stream.events.frames import check_frame, from_frame
from asound_stream.events.messages import from_messages, to_json_lines
from asound_stream.events.records import from_record, rows_of, table_of
from asound_stream.events.schema import EVENTS, Kind
from asound_stream.events.screening import Screening, screen

__all__ = [
    "EVENTS",
    "Batch",
    "Kind",
    "Reject",
    "Screening",
    "check_frame",
    "from_frame",
    "from_messages",
    "from_record",
    "rows_of",
    "screen",
    "table_of",
    "to_json_lines",
]
