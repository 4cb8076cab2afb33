import json

import pytest

from asound_stream import BadInput
from asound_stream.events import from_frame, from_messages, screen
from asound_stream.files import Layout, read
from asound_stream.settings import Settings

EVENTS = {
    "forget": {"forget": "a"},
    "attributes": {"entity": "a", "attributes": {"city": "Leeds"}},
    "checkpoint": {"checkpoint": True},
    "link": {"link": "l", "entities": ["a"]},
    "plain": {"entity": "a", "affiliation": "x"},
    "dated": {"entity": "a", "affiliation": "x", "start": "2019-04-01"},
    "features": {"entity": "a", "features": {"x": 1}},
}


@pytest.mark.parametrize(
    ("kinds", "given", "chosen", "unusable"),
    [
        ("", None, None, []),
        ("forget attributes checkpoint", None, None, []),
        ("forget link dated plain features", None, "lockstep", [2, 4]),
        ("dated link plain attributes features dated", None, "career", [2, 4]),
        ("checkpoint features link dated", None, "gaussian", [3]),
        ("plain link forget dated", "prob", "prob", [0]),
    ],
)
def test_tables_messages_and_files_agree(kinds, given, chosen, unusable, tmp_path):
    events = [EVENTS[kind] for kind in kinds.split()]
    screening = screen(from_frame(events, Settings()).events, given)
    assert (screening.scorer, screening.unusable.tolist()) == (chosen, unusable)
    reasons = [screening.reason(position) for position in unusable]
    assert all(chosen in reason for reason in reasons)

    lines = [json.dumps(event).encode() for event in events]
    batch = from_messages(lines, Settings(), given)
    assert [(each.message, each.raw) for each in batch.rejects] == [(at, lines[at]) for at in unusable]
    assert batch.sizes == [at not in unusable for at in range(len(lines))]

    (path := tmp_path / "log").write_bytes(b"\n".join(lines))
    found = read([path], Settings(given), Layout(), skip_bad_rows=True)
    expected = [f"{path} line {at + 1}: {reason}" for at, reason in zip(unusable, reasons, strict=True)]
    assert [str(each) for batch in found for each in batch.rejects] == expected


def test_the_first_file_chooses_for_the_next(tmp_path):
    (first := tmp_path / "first").write_text("entity,affiliation\na,x\n")
    (second := tmp_path / "second").write_text("entity,affiliation,start\na,,\na,x,2019-04-01\n")
    with pytest.raises(BadInput, match="second line 3: the scorer lockstep reads affiliations, not dated"):
        list(read([first, second], Settings(), Layout()))
    with pytest.raises(BadInput, match="first line 2: the scorer career reads dated stints, not affil"):
        list(read([second, first], Settings(), Layout()))
