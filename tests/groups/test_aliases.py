from collections import Counter, defaultdict
from itertools import combinations, permutations

import numpy as np
import pytest

from asound_stream import GroupFinder
from tests.groups.worlds import found_by, links, planted


@pytest.fixture(scope="module")
def events():
    """Everyone has five friends, and six people use another name half of the time."""
    random = np.random.default_rng(1)
    friends = [[*random.choice(np.delete(np.arange(60), person), 5, replace=False)] for person in range(60)]
    met = ([person, *random.choice(friends[person], 2, replace=False)] for person in [*range(60)] * 20)
    named = ([f"{'q' if each < 6 and random.random() < 0.5 else 'p'}{each}" for each in link] for link in met)
    return [{"link": number, "entities": members} for number, members in enumerate(named)]


@pytest.fixture(scope="module")
def finder(events):
    finder = GroupFinder(follow=False)
    finder.learn_many(events)
    return finder


def test_aliases_come_first(finder):
    assert {(each.a, each.b) for each in finder.aliases(6)} == {(f"p{n}", f"q{n}") for n in range(6)}
    assert finder.aliases(1, of="q3")[0].a == "p3"


def test_threads_change_no_alias(events, monkeypatch):
    def aliases(worth_threads):
        monkeypatch.setattr("asound_stream.index.threads.WORTH_THREADS", worth_threads)
        finder = GroupFinder(follow=False)
        finder.learn_many(events)
        return finder.aliases(500)

    assert aliases(0) == aliases(10**9)


def test_scores_and_explanations_match_a_plain_calculation(events, finder):
    company = defaultdict(Counter)
    for event in events:
        for a, b in permutations(event["entities"], 2):
            company[a][b] += 1 / (len(event["entities"]) - 1)

    def cosine(a, b):
        product = sum((company[a][each] * company[b][each]) ** 0.5 for each in company[a])
        return product / ((company[a].total() + 0.5) * (company[b].total() + 0.5)) ** 0.5

    def rival(a, b):
        return max(cosine(a, other) for other in company if other not in (a, b, *company[a]))

    for alias in finder.aliases(20):
        a, b = alias.a, alias.b
        expected = pytest.approx(cosine(a, b) - (rival(a, b) + rival(b, a)) / 4, abs=1e-5)
        assert b not in company[a]
        assert (alias.score, finder.explain_alias(a, b).score) == (expected, expected)
    assert "not aliases" in finder.explain_alias(*events[0]["entities"][:2]).verdict


def test_the_papers_ranking_lists_strangers_in_the_smallest_groups_first():
    groups = [planted(1, 20)[0], {f"p{number}" for number in range(50, 80)}]
    finder, events = GroupFinder(follow=False), links(groups, 300, pi=0, pr=0)
    finder.learn_many(events)
    met = {pair for event in events for pair in combinations(sorted(event["entities"]), 2)}
    found = sorted(found_by(finder).values(), key=len)
    expected = [pair for group in found for pair in combinations(sorted(group), 2) if pair not in met]
    assert len(expected) > 10
    assert [(each.a, each.b) for each in finder.aliases(1000, ranking="group-size")] == expected
