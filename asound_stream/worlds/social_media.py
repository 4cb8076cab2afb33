"""Accounts that share posts, some of them in rings."""

import numpy as np

from asound_stream.events import Kind
from asound_stream.index.jit import Array
from asound_stream.index.names import to_arrow
from asound_stream.settings import SECOND
from asound_stream.worlds.world import World, events_of, named, named_sets, popular

START = 1_772_366_400  # 2026-03-01
DAY = 86_400


def social(size: int, seed: int = 0, *, tied: float = 0.02, skew: float = 1, spread: float = 1) -> World:
    """About `size` events in which accounts share posts, and the hidden rings among the accounts.

    Innocent accounts are alike too: they vary widely in activity, follow tastes, and share a post in a
    burst after it appears. A share `tied` are in rings, whose members replace from 30% to 95% of their
    events with the leader's, up to 20 seconds later. `skew` makes the top posts more viral, and `spread`
    is the standard deviation of log activity.
    """
    rng = np.random.default_rng(seed)
    accounts, tastes = max(size // 25, 10), max(size // 5_000, 4)
    activity = rng.lognormal(0, spread, accounts)
    account = np.repeat(np.arange(accounts), rng.multinomial(size, activity / activity.sum()))

    posts = max(size // 10 // tastes, 1) * tastes
    in_taste = popular(rng, size, posts // tastes, skew) * tastes + rng.integers(0, tastes, accounts)[account]
    post = np.where(rng.random(size) < 0.6, in_taste, popular(rng, size, posts, skew))
    appeared, lifetime = rng.integers(0, 14 * DAY, posts), rng.lognormal(np.log(900), 1, posts)
    time = START + appeared[post] + rng.exponential(lifetime[post]).astype(int)

    rings = plant_rings(rng, account, post, time, round(tied * accounts))
    order = np.argsort(time, kind="stable")
    entity, affiliation = named("account-", account[order]), named("post-", post[order])
    events = events_of(Kind.AFFILIATION, entity, affiliation=affiliation, time=to_arrow(time[order] * SECOND))
    return events, named_sets("account-", rings)


def plant_rings(rng: np.random.Generator, account: Array, post: Array, time: Array, tied: int) -> list[Array]:
    """Make rings from accounts of like activity. `account` is sorted; `post` and `time` are rewritten."""
    counts = np.bincount(account)
    firsts = np.cumsum(counts) - counts
    free = np.flatnonzero(counts >= 8)
    free = free[np.argsort(counts[free] * rng.uniform(1, 1.5, len(free)))].tolist()
    rings: list[Array] = []
    while tied >= 2 and len(free) >= 2:
        size = min(rng.choice([2, 2, 2, 3, 5, 8]), tied, len(free))
        place, rate = rng.integers(len(free) - size + 1), rng.uniform(0.3, 0.95)
        *members, leader = (free.pop(place) for _ in range(size))
        for member in members:
            copies = min(round(rate * counts[member]), counts[leader])
            to, source = (
                firsts[each] + rng.choice(counts[each], copies, replace=False) for each in (member, leader)
            )
            post[to], time[to] = post[source], time[source] + rng.integers(0, 21, copies)
        rings.append(np.array([leader, *members]))
        tied -= size
    return rings
