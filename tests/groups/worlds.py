"""Links from known groups, made as the paper describes."""

import numpy as np


def planted(count=4, size=15):
    """Neighbouring groups share three members."""
    return [{f"p{group * (size - 3) + member}" for member in range(size)} for group in range(count)]


def links(groups, count, *, seed=0, people=200, pi=0.2, pr=0.2, first=0, type=None):
    random, events = np.random.default_rng([seed, first]), []
    everyone = [f"p{number}" for number in range(people)]
    pools = [(sorted(group), sorted(set(everyone) - group)) for group in groups]
    for number in range(first, first + count):
        size, (inside, outside) = random.integers(2, 6), pools[random.integers(len(pools))]
        if random.random() < pi:
            members = [*random.choice(everyone, size, replace=False)]
        else:
            strangers = random.binomial(size, pr)
            members = [*random.choice(inside, size - strangers, replace=False)]
            members += [*random.choice(outside, strangers, replace=False)]
        events.append({"link": number, "entities": members, "time": 1_700_000_000 + number, "type": type})
    return events


def found_by(finder):
    groups = {}
    for each in finder.groups():
        if each.probability >= 0.5:
            groups.setdefault(each.group, set()).add(each.entity)
    return groups


def mistakes(found, known):
    """Memberships to add or take away, matching each known group with the one most like it."""
    return sum(min(len(group ^ members) for members in found.values()) for group in known)


def id_of(found, group):
    return min(found, key=lambda id: len(found[id] ^ group))
