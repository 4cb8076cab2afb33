import itertools

import numpy as np
import pandas as pd
import pytest

from asound_stream import BadInput, BadSetting, GroupFinder
from tests.groups.worlds import found_by, id_of, links, mistakes, planted

GROUPS = planted()


def fitted(events, **given):
    finder = GroupFinder(follow=False, **given)
    finder.learn_many(events)
    return finder


@pytest.fixture(scope="module")
def finder():
    return fitted(links(GROUPS, 1000))


@pytest.mark.parametrize("seed", [1, 2])
def test_overlapping_groups_are_found_and_counted(seed):
    found = found_by(fitted(links(GROUPS, 1000, seed=seed)))
    assert (len(found), mistakes(found, GROUPS)) == (4, 0)


@pytest.mark.parametrize("seed", [0, 1, 6])
def test_groups_with_few_clean_links_are_not_left_in_pieces(seed):
    groups = [{f"p{number}" for number in numbers} for numbers in (range(20), range(50, 80))]
    found = found_by(fitted(links(groups, 300, pi=0, pr=0, seed=seed)))
    assert (len(found), mistakes(found, groups)) == (2, 0)


def test_noise_has_no_groups():
    assert fitted(links(GROUPS, 1000, pi=1)).groups() == []


def test_rates_are_learned_for_each_type():
    events = links(GROUPS, 1500, pi=0.05, pr=0.3, type="call")
    events += links(GROUPS, 1500, pi=0.6, pr=0.05, type="city", first=1500)
    rates = [(each.innocent_link, each.innocent_member) for each in fitted(events).grouping().rates]
    assert np.array(rates) == pytest.approx(np.array([(0.05, 0.3), (0.6, 0.05)]), abs=0.06)


def test_a_learner_can_rule_out_either_innocence():
    (rates,) = fitted(links(GROUPS, 300), groups=4, innocent_links=False).grouping().rates
    assert rates.innocent_link < 1e-6 < rates.innocent_member


def test_the_papers_queries(finder):
    grouping, found = finder.grouping(), found_by(finder)
    first, second = (id_of(found, group) for group in GROUPS[:2])
    assert {each.entity for each in finder.groups(group=first)} == GROUPS[0]
    assert {each.group for each in finder.groups("p12", "p13")} == {first, second}
    assert {each.group for each in finder.groups("p12", "p0")} == {first}
    assert grouping.probability("p0", first) > 0.99 > 0.01 > grouping.probability("p0", second)
    assert grouping.together("p0", "p12") > 0.99 > 0.01 > grouping.together("p0", "p30")
    assert grouping.explain("p0", first).score > 0 > grouping.explain("p0", second).score
    assert grouping.moves() == []


def test_a_query_about_what_is_not_there_is_refused(finder):
    with pytest.raises(BadInput, match="no entity is named 'zed'"):
        finder.groups("zed")
    with pytest.raises(BadInput, match=r"the ids are \[1, 2, 3, 4\]"):
        finder.groups(group=9)


@pytest.mark.parametrize("seed", [1, 2])
def test_demographics_recover_sparsely_linked_members(seed):
    groups = [{f"p{25 * group + member}" for member in range(25)} for group in range(4)]
    events, random = links(groups, 170, seed=seed), np.random.default_rng(seed)
    # A fifth have no city, and a tenth of the rest have any.
    cities = [number // 25 if random.random() < 0.9 else random.integers(8) for number in range(200)]
    people = pd.DataFrame({"entity": [f"p{number}" for number in range(200)], "city": cities})
    informed = fitted(events, groups=4)
    informed.learn_attributes(people.sample(frac=0.8, random_state=seed))
    without = mistakes(found_by(fitted(events, groups=4)), groups)
    assert mistakes(found_by(informed), groups) < 0.75 * without


def test_quiet_members_count_where_activity_is_uneven():
    random, groups = np.random.default_rng(1), [[f"p{30 * g + m}" for m in range(30)] for g in range(3)]
    activity = np.geomspace(1, 15, 30)
    members = (random.choice(groups[n % 3], 3, False, activity / activity.sum()) for n in range(1500))
    finder = fitted([{"link": number, "entities": list(each)} for number, each in enumerate(members)])
    assert finder.grouping().is_uneven
    assert mistakes(found_by(finder), map(set, groups)) == 0


def test_two_who_talk_all_day_are_no_group():
    chatter = [{"link": f"c{number}", "entities": ["p0", "p1"]} for number in range(3000)]
    found = found_by(fitted(chatter + links(GROUPS, 1000)))
    assert (len(found), mistakes(found, GROUPS)) == (4, 0)


def test_lone_repeated_and_huge_links_change_nothing():
    events = links(GROUPS, 1000)
    odd = [{"link": "lone", "entities": ["p0"]}, {"link": 0, "entity": events[0]["entities"][0]}]
    odd.append({"link": "all", "entities": [f"p{number}" for number in range(5000)]})
    other = fitted(events + odd)
    assert mistakes(found_by(other), GROUPS) == 0
    assert (other.grouping().evidence.lone_count, other.grouping().evidence.crowded_count) == (1, 1)
    assert other.aliases() == []  # everyone has met


def test_small_and_empty_inputs():
    assert (GroupFinder().groups(), GroupFinder().aliases(), GroupFinder().owners()) == ([], [], {})
    for size, count in itertools.product((1, 2, 3), (None, 1)):
        finder = fitted([{"link": 1, "entities": list("abc"[:size])}], groups=count)
        assert all(0 <= each.probability <= 1 for each in finder.groups())
    with pytest.raises(BadInput, match="5 groups are more than the 2 entities"):
        fitted([{"link": 1, "entities": ["a", "b"]}], groups=5).groups()
    with pytest.raises(BadSetting, match="groups is a whole number"):
        GroupFinder(groups=0)
