"""Turns what users send into the checked table `EVENTS`, and back into JSON."""

from asound_stream.events.batch import Batch, Reject
from asound_stream.events.frames import check_frame, from_frame
from asound_stream.events.messages import from_messages, to_json_lines
from asound_stream.events.records import from_record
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
    "screen",
    "to_json_lines",
]
