"""Chapter 2's scores against the text's definitions, and `career` on staged histories."""

import math
import random
from collections import defaultdict
from datetime import date, timedelta
from itertools import combinations, pairwise

import pytest

from asound_stream import Detector

ALWAYS = (date.min, date.max)


def histories(seed):
    """Each person has at most one job at an office, and jobs at different offices may overlap."""
    rng, jobs = random.Random(seed), defaultdict(dict)
    for person in range(70):
        for office in rng.sample(range(7), rng.randrange(1, 6)):
            start = date(2000, 1, 1) + timedelta(rng.randrange(4000))
            jobs[f"e{person}"][f"o{office}"] = (start, start + timedelta(rng.randrange(100, 3000)))
    return jobs


def events_of(jobs):
    return [
        {"entity": person, "affiliation": office, "start": start.isoformat(), "end": end.isoformat()}
        for person, history in jobs.items()
        for office, (start, end) in history.items()
    ]


def during(jobs, office, span):
    return {
        name
        for name, its in jobs.items()
        if office in its and its[office][0] <= span[1] and its[office][1] >= span[0]
    }


def time_bin(jobs, office, day):
    starts, since = [its[office][0] for its in jobs.values() if office in its], date.min
    for year in range(min(starts).year + 1, max(starts).year + 1):
        before, after = (since, date(year - 1, 12, 31)), (date(year, 1, 1), date.max)
        if min(len(during(jobs, office, before)), len(during(jobs, office, after))) >= 10:
            if day <= before[1]:
                return before
            since = after[0]
    return since, date.max


def defined_score(scorer, jobs, a, b):
    spans = {
        office: list(zip(jobs[a][office], jobs[b][office], strict=True))
        for office in jobs[a].keys() & jobs[b].keys()
    }
    shared = sorted(
        (max(starts), min(ends), office)
        for office, (starts, ends) in spans.items()
        if max(starts) <= min(ends)
    )
    if len(shared) < 3:
        return None
    if scorer in ("jobs", "years"):
        return (
            len(shared) if scorer == "jobs" else sum((end - start).days for start, end, _ in shared) / 365.25
        )
    binned = scorer == "prob-timebins"
    staffs = [
        (office, during(jobs, office, time_bin(jobs, office, start) if binned else ALWAYS))
        for start, _, office in shared
    ]
    p = len(staffs[0][1]) / len(jobs)
    for (source, before), (target, after) in pairwise(staffs):
        movers = [
            name
            for name in before & after
            if scorer != "prob" or jobs[name][target][0] >= jobs[name][source][0]
        ]
        p *= len(movers) / len(before)
    return -math.log(p)


@pytest.mark.parametrize("scorer", ["jobs", "years", "prob", "prob-notime", "prob-timebins"])
def test_scores_are_the_definitions(scorer):
    jobs, detector = histories(0), Detector(scorer=scorer)
    detector.learn_many(events_of(jobs))
    scores = {pair: defined_score(scorer, jobs, *pair) for pair in combinations(sorted(jobs), 2)}
    expected = {pair: score for pair, score in scores.items() if score is not None}
    assert len(expected) > 20
    assert {(pair.a, pair.b): pair.score for pair in detector.pairs(10_000)} == pytest.approx(
        expected, abs=1e-6
    )


def test_transitions_are_published_for_each_move():
    jobs, detector = histories(1), Detector(record=True)
    detector.learn_many(events_of(jobs))
    transitions = detector.take_changes().transitions
    assert transitions.keys() == {
        move for its in jobs.values() for move in pairwise(sorted(its, key=its.get))
    }
    for (source, target), estimate in transitions.items():
        before, after = during(jobs, source, ALWAYS), during(jobs, target, ALWAYS)
        later = [name for name in before & after if jobs[name][target][0] >= jobs[name][source][0]]
        expected = len(before) / len(jobs), len(later) / len(before), len(before & after) / len(before)
        assert (estimate.p, estimate.w, estimate.z) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spells", "years", "repeated"),
    [
        ([("2000", None)], 20, 0),
        ([("2000", None), ("2000", "2004")], 4, 0),
        ([("2000", "2004"), ("2000", None)], 4, 1),
        ([("2000", "2004"), ("2004", None), ("2004", "2008")], 8, 0),
        ([("2000", "2004"), ("2002", "2008"), ("2001", "2003")], 8, 1),
        ([("2000", "2004"), ("2012", "2016")], 8, 0),
    ],
)
def test_a_later_event_with_the_same_start_closes_an_open_job(spells, years, repeated):
    detector = Detector(scorer="years", min_shared=1)
    detector.learn_one({"entity": "bo", "affiliation": "x", "start": "1990-01-01", "end": "2020-01-01"})
    for start, end in spells:
        detector.learn_one(
            {"entity": "ann", "affiliation": "x", "start": f"{start}-01-01", "end": end and f"{end}-01-01"}
        )
    assert (detector.pairs()[0].score, detector.progress.repeated) == (
        pytest.approx(years, abs=0.01),
        repeated,
    )


def industry(seed):
    rng, jobs = random.Random(seed), defaultdict(dict)
    for person in range(6000):
        start = date(1990, 1, 1) + timedelta(rng.randrange(7000))
        for office in rng.choices(range(400), k=rng.randrange(1, 5)):
            jobs[f"e{person}"][f"o{office}"] = (start, start := start + timedelta(rng.randrange(200, 2000)))
    return jobs


def move_together(jobs, people, offices):
    for k, person in enumerate(people):
        for step, office in enumerate(offices):
            start = date(1995, 1, 1) + timedelta(700 * step + k % 30)
            jobs[person][office] = (start, start + timedelta(690))


def alerts_on(jobs, scorer=None):
    detector = Detector(scorer=scorer)
    alerts = (
        detector.learn_many(sorted(events_of(jobs), key=lambda event: event["start"])) + detector.checkpoint()
    )
    return {(alert.a, alert.b) for alert in alerts}


@pytest.mark.parametrize("scorer", ["career", "prob", "prob-timebins", "prob-notime"])
def test_an_industry_without_ties_is_silent(scorer):
    assert alerts_on(industry(0), scorer) == set()


@pytest.mark.parametrize("staff", [2, 5, 12, 60])
def test_a_tribe_alerts_and_an_office_that_is_bought_whole_does_not(staff):
    jobs, tribe = industry(1), ["t1", "t2", "t3"]
    move_together(jobs, tribe, ["o1", "o2", "o3", "o4", "o5"])
    move_together(jobs, [f"bought{k}" for k in range(staff)], [f"owner{k}" for k in range(5)])
    assert alerts_on(jobs) == set(combinations(tribe, 2))
