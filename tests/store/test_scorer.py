"""A namespace whose settings name no scorer."""

import json
from base64 import b64decode

import pytest

from asound_stream.errors import AsoundError
from asound_stream.settings import Settings
from asound_stream.store.head import Position
from asound_stream.store.journal import Message
from asound_stream.store.packing import Source, pack
from asound_stream.store.reader import Reader
from asound_stream.store.shard import Shard
from tests.store.journals import LINES, Journal, score

PLAIN = Settings()
POINT = b'{"entity": "a", "features": {"x": 1}}'


def test_ingest_rejects_what_the_scorer_cannot_use():
    messages = [Message(7, LINES[0] + b"\n" + POINT)]
    for known, chosen, line, raw in ((None, "lockstep", 2, POINT), ("gaussian", "gaussian", 1, LINES[0])):
        (packed,) = pack(Source("events", 0, 7, 8), messages, PLAIN, known)
        ((key, notice),) = packed.rejects
        assert (packed.scorer, key, b64decode(json.loads(notice)["base64"])) == (chosen, f"0:7:{line}", raw)


def test_the_journal_decides_between_ingest_agents_across_a_restart():
    written = Journal(PLAIN).ingest([POINT]).ingest(LINES[:3], start=0, partition=1).ingest([POINT], start=1)
    first = Reader(PLAIN, Position())
    steps = list(first.steps(written[:2]))
    second = Reader(PLAIN, first.position)
    steps += second.steps(written)
    assert sum(map(len, steps)) == 2
    assert (second.position.scorer, second.position.rejected) == ("gaussian", 3)


@pytest.mark.parametrize("first", [None, "lockstep"])
def test_a_restart_carries_on_with_the_same_scorer_or_none(database, first):
    written = Journal(PLAIN).ingest(LINES[:50])
    score(database, written, settings=Settings(first))
    for scorer in (None, "lockstep"):
        written.ingest([POINT]).ingest(LINES[written.sent : written.sent + 1])
        score(database, written, settings=Settings(scorer))
    assert (database.scorer(), database.status()["sequence"], database.status()["rejected"]) == (
        "lockstep",
        52,
        2,
    )
    with pytest.raises(AsoundError, match="scorer lockstep, and this worker has mixed-pairs"):
        Shard(database, Settings("mixed-pairs"), (0, 1))
