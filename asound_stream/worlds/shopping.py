"""Users who pick items from a catalog, some of them in rings."""

import numpy as np

from asound_stream.events import Kind
from asound_stream.worlds.social_media import plant_rings
from asound_stream.worlds.world import World, events_of, named, named_sets, popular

SKEW, SPREAD = 0.9, 0.8  # of items' popularity, and of users' log activity


def catalog(size: int, seed: int = 0, *, tied: float = 0.02) -> World:
    """About `size` picks in random order, with no times. Nobody picks an item twice.

    Users make half their picks within a taste that they share with hundreds of others. A share `tied` are
    in rings, whose members replace from 30% to 95% of their picks with the leader's.
    """
    rng = np.random.default_rng(seed)
    users, tastes = max(size // 30, 10), max(size // 20_000, 4)
    activity = rng.lognormal(0, SPREAD, users)
    user = np.repeat(np.arange(users), rng.multinomial(size, activity / activity.sum()))

    shelf = max(size // 20 // tastes, 200)  # the items of one taste
    items = shelf * tastes
    in_taste = popular(rng, size, shelf, SKEW) * tastes + rng.integers(0, tastes, users)[user]
    item = np.where(rng.random(size) < 0.5, in_taste, popular(rng, size, items, SKEW))

    rings = plant_rings(rng, user, item, np.zeros(size, int), round(tied * users))
    user, item = np.divmod(rng.permutation(np.unique(user * items + item)), items)
    events = events_of(Kind.AFFILIATION, named("user-", user), affiliation=named("item-", item))
    return events, named_sets("user-", rings)
