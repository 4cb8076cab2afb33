"""Generated worlds against the distributions that the papers give."""

import csv
from collections import Counter, defaultdict
from itertools import combinations, pairwise

import numpy as np
import pytest
from click.testing import CliRunner

from asound_stream import worlds
from asound_stream.cli import main
from asound_stream.cli.generate import MODELS
from asound_stream.files import Layout, read
from asound_stream.settings import Settings
from asound_stream.worlds.pairs import draw_points, draw_vectors
from asound_stream.worlds.tubes import draw_tubes


def test_mixed_pairs_have_the_likelihoods_of_table_4_2():
    p, s = np.array([0.1, 0.5, 0.8]), 0.3
    vectors, pairs = draw_vectors(np.random.default_rng(0), p, 150_000, 60_000, s)
    first, second = vectors[pairs.T]
    assert len(np.unique(pairs)) == 120_000
    assert second.mean(axis=0) == pytest.approx(p, abs=0.008)
    assert (first & second).mean(axis=0) == pytest.approx(p * (s + (1 - s) * p), abs=0.008)
    assert (first & np.roll(second, 1, axis=0)).mean(axis=0) == pytest.approx(p**2, abs=0.008)


def test_gaussian_pairs_have_a_standard_midpoint_and_a_displacement_of_t():
    points, pairs = draw_points(np.random.default_rng(0), 2, 40_000, 0.2, 0.3)
    first, second = points[pairs.T]
    spreads = [
        each.std() for each in ((first + second) / 2, (first - second) / 2, np.delete(points, pairs, 0))
    ]
    assert [len(pairs), *spreads] == pytest.approx([8_000, 1, 0.3, 1], rel=0.03)


def test_tribes_and_the_staff_of_bought_offices_both_share_three_jobs():
    events, tribes = worlds.careers(6_000, tied=0.05)
    by_person, by_office, shared = defaultdict(list), defaultdict(list), defaultdict(int)
    for job in events.to_pylist():
        by_person[job["entity"]].append(job)
        by_office[job["affiliation"]].append(job)
    assert all(a["end"] < b["time"] for jobs in by_person.values() for a, b in pairwise(jobs))
    for a, b in (pair for jobs in by_office.values() for pair in combinations(jobs, 2)):
        shared[frozenset((a["entity"], b["entity"]))] += a["end"] is None or b["time"] <= a["end"]
    close = {pair for pair, count in shared.items() if count >= 3}
    planted = {frozenset(pair) for tribe in tribes for pair in combinations(tribe, 2)}
    assert planted and planted < close


def test_tubeworld_links_stay_within_a_group_unless_they_are_innocent():
    def share_within(pi, pr):
        tubes = draw_tubes(np.random.default_rng(0), 500, pi, pr)
        links = np.split(tubes.members, tubes.sizes.cumsum()[:-1])
        return np.mean([any(set(link) <= set(group) for group in tubes.groups) for link in links])

    assert share_within(0, 0) == 1
    assert 0.45 < share_within(0.5, 0) < 0.65


def members_by(events, key, member):
    members = defaultdict(set)
    for event in events.to_pylist():
        members[event[key]].add(event[member])
    return members


def test_catalog_rings_share_more_items_than_strangers_and_nobody_picks_twice():
    events, rings = worlds.catalog(60_000)
    picks = members_by(events, "entity", "affiliation")
    assert sum(map(len, picks.values())) == len(events) == events["time"].null_count

    def overlap(pairs):
        return np.mean([len(picks[a] & picks[b]) / len(picks[a] | picks[b]) for a, b in pairs])

    tied = overlap(pair for ring in rings for pair in combinations(ring, 2))
    assert tied > 10 * overlap(pairwise(min(ring) for ring in rings))


def test_meetings_are_mostly_of_the_members_of_overlapping_groups():
    events, groups = worlds.meetings(5_000)
    links, regulars = members_by(events, "affiliation", "entity").values(), set().union(*groups)
    assert len(links) == 5_000 and len(regulars) < sum(map(len, groups))
    assert 0.35 < np.mean([any(link <= group for group in groups) for link in links]) < 0.45


@pytest.mark.parametrize(
    ("world", "option", "column"),
    [("social", "skew", "affiliation"), ("social", "spread", "entity"), ("careers", "skew", "affiliation")],
)
def test_skew_and_spread_make_the_busiest_busier(world, option, column):
    def busiest(value):
        return max(Counter(getattr(worlds, world)(20_000, **{option: value})[0][column].to_pylist()).values())

    assert busiest(1.5) > 2 * busiest(0.8)


@pytest.mark.parametrize("model", MODELS)
def test_generate_writes_a_log_that_reads_back_and_its_truth(model, tmp_path):
    log, truth = tmp_path / "log", tmp_path / "truth.csv"
    done = CliRunner().invoke(main, ["generate", model, "--size", "4000", "--seed", "3", "--truth", truth])
    log.write_bytes(done.stdout_bytes)
    events, groups = getattr(worlds, model.replace("-", "_"))(4000, 3)
    found = [row for batch in read([log], Settings(), Layout()) for row in batch.events.to_pylist()]
    assert found == events.to_pylist()
    listed = defaultdict(set)
    for row in csv.DictReader(truth.read_text().splitlines()):
        listed[row["group"]].add(row["entity"])
    assert groups and list(listed.values()) == groups


def test_an_option_of_another_model_is_refused():
    done = CliRunner().invoke(main, ["generate", "careers", "--similarity", "0.5"])
    assert done.exit_code == 2 and "--similarity does not apply to careers" in done.output
