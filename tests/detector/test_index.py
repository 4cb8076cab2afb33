"""The index against plain Python, on arbitrary input."""

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from asound_stream.index.counting import count_crowds
from asound_stream.index.editing import apply_all
from asound_stream.index.names import Names
from asound_stream.index.stints import DATED, OPEN, ROW, SIGHTED, Index
from asound_stream.scoring.rehearsal import rehearse
from tests.reference import Reference, digest

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@seeded
@given(st.lists(st.lists(st.text("aé\0😀", max_size=3) | st.text(), max_size=80), max_size=4))
def test_names_are_numbered_as_they_first_appear(batches):
    names, numbers = Names(), {}
    for batch in batches:
        found = names.intern(pa.array(["", *batch], pa.large_string())[1:], np.zeros(len(batch), np.uint8))
        assert found.tolist() == [numbers.setdefault(name, len(numbers)) for name in batch]
    assert names.ids(np.arange(names.count)).to_pylist() == list(numbers)
    assert names.digests[: names.count].tolist() == [digest(name) for name in numbers]


@seeded
@given(
    st.sampled_from([0, 1, 5]),
    st.lists(
        st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(-40, 40)), max_size=60),
        max_size=4,
    ),
)
def test_stints_and_crowds_are_the_references_in_any_order(window, batches):
    index, reference = Index.empty(SIGHTED, window), Reference(window)
    for batch in batches:
        rows = np.array([(entity, place, time, time, 0, 0) for entity, place, time in batch], ROW)
        index = index.with_room(rows, 4, 3)
        apply_all(index, rows)
        count_crowds(index)
        for entity, place, time in batch:
            reference.learn({"entity": entity, "affiliation": place, "time": time})
        stints, entities = index.histories.flattened()
        assert sorted(
            (entity, *stint)
            for entity, stint in zip(
                entities, stints[["affiliation", "crowd", "start", "last"]].tolist(), strict=True
            )
        ) == sorted(
            (entity, place[1], reference.crowd(place, (start, end)), start, end - window)
            for entity, history in reference.histories.items()
            for place, spans in history.items()
            for start, end in spans
        )


def contents(index):
    count_crowds(index)
    stints, entities = index.histories.flattened()
    tenures, affiliations = index.tenures.flattened()
    return (
        entities.tolist(),
        stints[["affiliation", "crowd", "start", "first_sequence"]].tolist(),
        sorted(zip(affiliations.tolist(), tenures.tolist(), strict=True)),
        [part.tolist() for lists in (index.members, index.departures) for part in lists.flattened()],
        (index.stint_count, index.entity_count),
    )


@seeded
@given(
    st.sampled_from([(SIGHTED, None), (SIGHTED, 4), (DATED, None)]),
    st.lists(
        st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(-20, 20), st.integers(0, 9)), max_size=50
    ),
    st.integers(0, 30),
    st.booleans(),
)
def test_a_rehearsal_leaves_the_index_as_it_was(kind, events, first, counting):
    rows = np.array([(a, b, start, start, at, at) for at, (a, b, start, _) in enumerate(events)], ROW)
    if kind[0] == DATED:
        rows["last"] += np.array([OPEN if length > 6 else length for *_, length in events], int)
    index = Index.empty(*kind).with_room(rows, 4, 3)
    apply_all(index, rows[:first])
    before = contents(index)
    with rehearse(index, rows[first:], counting=counting) as rehearsal:
        during = contents(index)
        if rehearsal:
            index.histories.pool["crowd"] = -1
    assert contents(index) == before
    apply_all(index, rows[first:])
    assert not rehearsal or contents(index) == during
