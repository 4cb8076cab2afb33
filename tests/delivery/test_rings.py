import random
from itertools import pairwise

import networkx as nx

from asound_stream.delivery import Filters
from asound_stream.delivery.notifications import compose
from asound_stream.delivery.rings import Rings, Tie, Update, entities_of
from asound_stream.delivery.webhooks import cloud_event
from asound_stream.store.broker import LARGEST_MESSAGE


def fire(sequence, *pairs):
    return {(a, b): Update(sequence, Tie(a, b, 0.99, 5, f"{a}{b}{sequence}", sequence)) for a, b in pairs}


def resolve(sequence, *pairs):
    return {tuple(pair): Update(sequence, None) for pair in pairs}


def apply(rings, updates):
    return {"".join(sorted(entities_of(each.after))): each for each in rings.apply(updates, set())[0]}


def test_the_oldest_id_survives_a_merge_and_the_largest_part_keeps_it_in_a_split():
    rings = Rings()
    older = apply(rings, fire(1, "ab"))["ab"].ring.id
    younger = apply(rings, fire(2, "cd", "de"))["cde"].ring.id
    merged = apply(rings, fire(3, "bc"))["abcde"]
    assert (merged.ring.id, merged.merged) == (older, [younger])
    parts = apply(rings, resolve(4, "bc"))
    assert parts["cde"].ring.id == older != parts["ab"].ring.id
    assert apply(rings, resolve(5, "cd", "de"))[""].ring.id == older


def test_rings_are_the_components_of_pairs_that_are_not_known_whether_or_not_they_were_reloaded():
    chance, rings, firing = random.Random(1), Rings(), set()
    everyone = [(a, b) for a in "abcdefghijkl" for b in "abcdefghijkl" if a < b]
    for sequence in range(1, 500):
        ended = {pair for pair in sorted(firing) if chance.random() < 0.2}
        begun = set(chance.sample(everyone, 2)) - firing
        firing, known = (firing - ended) | begun, set(chance.sample(everyone, 8))
        stored = dict(rings.ties)
        _, changed = rings.apply(fire(sequence, *begun) | resolve(sequence, *ended), known)

        assert {pair for pair in everyone if stored.get(pair) != rings.ties.get(pair)} <= changed
        found = [entities_of(tie for tie in rings.ties.values() if tie.ring == id) for id in rings.rings]
        expected = nx.connected_components(nx.Graph(list(firing - known)))
        assert sorted(map(sorted, found)) == sorted(map(sorted, expected))
        if sequence % 3 == 0:
            rings = Rings(rings.ties.values(), rings.rings.values())


def test_a_huge_ring_with_the_longest_names_fits_in_a_message_and_lists_the_watched_first():
    names = [f"{number:04}" + "\x01" * 8000 for number in range(300)]
    (change,), _ = Rings().apply(fire(1, *pairwise(names)), set())
    notification = compose("asound", "firing", change, Filters(entities=(names[-1],)))
    assert (notification.size, notification.pair_count, notification.entities[0]) == (300, 299, names[-1])
    assert len(cloud_event("id", notification)) < LARGEST_MESSAGE
