"""Whatever bytes the journal holds, its decoder gives a record, passes over them, or names the offset."""

from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream.errors import AsoundError
from asound_stream.store import journal
from tests.store.journals import LINES, Journal

RECORDS = [each.value for each in Journal().ingest([*LINES[:3], b"oops"]).write(journal.IdleCheckpoint())]


@st.composite
def damaged(draw):
    record, junk = draw(st.sampled_from(RECORDS)), draw(st.binary(min_size=1, max_size=4))
    at = draw(st.integers(0, 120) | st.integers(-60, -1))  # decoding leaves the tables between packed
    return record[:at] + junk + record[at:][len(junk) :]


@settings(derandomize=True, max_examples=1_000, deadline=None)
@given(st.binary() | st.binary().map((journal.MAGIC + bytes([journal.FORMAT])).__add__) | damaged())
def test_any_bytes_are_accounted_for(value):
    try:
        record = journal.decode(journal.Message(7, value))
    except AsoundError as error:
        assert "journal offset 7" in str(error)
    else:
        assert isinstance(record, journal.AnyRecord | None)
