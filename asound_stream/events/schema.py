"""The one form that events take once they are checked: an Arrow table, a row for each stint or command."""

from enum import IntEnum

import pyarrow as pa


class Kind(IntEnum):
    """Stored in the journal and in Redis, so a number never changes its meaning."""

    AFFILIATION = 0
    LINK = 1  # one member of a link, whose id is in `affiliation`
    CHECKPOINT = 2
    FORGET = 3
    STINT = 4  # dated: its start is in `time`
    FEATURES = 5
    ATTRIBUTES = 6


EVENTS = pa.schema(
    [
        ("kind", pa.uint8()),
        ("entity", pa.large_string()),  # null only for a checkpoint
        ("affiliation", pa.large_string()),  # null for a command or attributes
        ("time", pa.int64()),  # microseconds since 1970 UTC; null if not given
        ("type", pa.large_string()),  # a link's type; null if not given
        ("attributes", pa.large_string()),  # a JSON object; null for other kinds
        ("end", pa.int64()),  # a dated stint's; null while it is open
        ("features", pa.map_(pa.large_string(), pa.float64())),  # finite values only; null for other kinds
    ]
)
