import base64
import json
import random
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream.errors import AsoundError
from asound_stream.settings import Settings
from asound_stream.store import journal
from asound_stream.store.broker import LARGEST_MESSAGE
from asound_stream.store.head import Position
from asound_stream.store.journal import BrokenJournal, Message
from asound_stream.store.packing import Source, pack
from asound_stream.store.reader import Reader
from tests.store.journals import EVENTS, LINES, SETTINGS, Journal


def read(messages, settings=SETTINGS):
    reader = Reader(settings, Position())
    tables = [step for step in reader.steps(messages) if isinstance(step, pa.Table)]
    return pa.concat_tables(tables), reader.position


@settings(deadline=None, derandomize=True, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 12))))
def test_each_event_is_read_once_however_retries_and_zombies_overlap(attempts):
    values = [b"\n".join([LINES[2 * at], b"bad", LINES[2 * at + 1]]) for at in range(40)]
    written, reached = Journal(), 0
    for back, length in [*attempts, (0, 40)]:
        start = max(0, reached - back)
        reached = max(reached, written.ingest(values[start : start + length], start).sent)
    events, position = read(written)
    assert events == EVENTS[:80]
    assert (position.rejected, position.sources) == (40, {0: 40})


def test_records_are_joined_into_steps_of_a_bounded_size(monkeypatch):
    def sizes():
        return [len(step) for step in Reader(SETTINGS, Position()).steps(written)]

    written = Journal().ingest(LINES[:100]).ingest(LINES[100:1100]).ingest(LINES[1100:1200])
    assert sizes() == [1200]
    monkeypatch.setattr("asound_stream.store.reader.LARGEST_STEP", 50_000)
    assert sizes() == [1100, 100]


def test_partitions_are_tracked_apart():
    written = Journal().ingest(LINES[:5], 0, partition=3).ingest(LINES[5:9], 0, partition=1)
    events, position = read(written)
    assert (events, position.sources) == (EVENTS[:9], {3: 5, 1: 4})


def test_a_gap_in_a_source_stops_the_reader():
    with pytest.raises(BrokenJournal, match="lacks messages 5 to 6 of events partition 0"):
        read(Journal().ingest(LINES[:5]).ingest(LINES[7:9], 7))


def test_a_fresh_start_counts_what_it_passes_over_unless_it_is_the_first():
    written = Journal().ingest(LINES[:5], 100, afresh=True).ingest(LINES[5:9], 107, afresh=True)
    events, position = read(written)
    assert (events, position.lost) == (EVENTS[:9], 2)


def test_a_missing_record_stops_the_reader():
    written = Journal().ingest(LINES[:5]).ingest(LINES[5:9])
    with pytest.raises(BrokenJournal, match="journal offsets 1 to 1 are missing"):
        read([written[0], written[2]])


def test_a_stray_message_is_skipped_but_enters_the_chain():
    results = [read(Journal().write(stray).ingest(LINES[:5])) for stray in (b"hello", b"")]
    assert results[0][0] == results[1][0] == EVENTS[:5]
    assert results[0][1].chain != results[1][1].chain


def test_a_newer_format_is_refused():
    with pytest.raises(AsoundError, match=r"offset 1 has format 2.*upgrade"):
        read(Journal().write(journal.MAGIC + b"\x02anything"))


def test_a_newer_kind_of_event_is_refused():
    batch = journal.decode(Journal().ingest(LINES[:1])[1])
    batch.events = journal.pack_table(pa.table({"offset": [0], "kind": pa.array([200], pa.uint8())}))
    with pytest.raises(AsoundError, match="offset 1 holds a newer kind of event"):
        read(Journal().write(batch))


def test_a_range_that_holds_no_message_moves_the_position():
    (packed,) = pack(Source("events", 0, 5, 6), [], SETTINGS)
    assert read(Journal().ingest(LINES[:5]).write(packed.record))[1].sources == {0: 6}


def test_columns_added_later_read_as_null_and_unknown_ones_are_passed_over():
    packed = journal.pack_table(pa.table({"offset": [1, 2], "old": ["a", "b"], "unknown": [0, 0]}))
    schema = pa.schema([("old", pa.string()), ("new", pa.int64())])
    assert journal.unpack_table(packed, schema, 2).to_pylist() == [{"old": "b", "new": None}]


def test_a_rebuild_under_a_window_rejects_the_events_that_have_no_time():
    written = Journal(Settings()).ingest(
        [LINES[0], b'{"entity": "a", "affiliation": "x"}', b'{"forget": "a"}']
    )
    events, position = read(written, SETTINGS)
    assert (events["entity"].to_pylist(), position.rejected) == ([EVENTS["entity"][0].as_py(), "a"], 1)


def test_records_fit_in_kafka_and_a_message_that_cannot_is_rejected_whole():
    rng = random.Random(1)

    def message(offset, lines):
        events = ({"entity": rng.randbytes(500).hex(), "affiliation": "x"} for _ in range(lines))
        return Message(offset, "\n".join(map(json.dumps, events)).encode())

    messages = [message(offset, lines) for offset, lines in enumerate([1000, 1000, 2000, 1])]
    packs = pack(Source("events", 0, 0, 4), messages, Settings())
    records = [journal.decode(Message(0, each.record)) for each in packs]
    assert all(before.end == after.start for before, after in pairwise(records))
    ((key, notice),) = [reject for each in packs for reject in each.rejects]
    assert max(len(notice), *(len(each.record) for each in packs)) <= LARGEST_MESSAGE
    assert key == "0:2:1"
    assert messages[2].value.startswith(base64.b64decode(json.loads(notice)["base64"]))
    events, position = read([Message(at, each.record) for at, each in enumerate(packs)], Settings())
    assert (len(events), position.rejected) == (2001, 1)
