"""Logs shaped to hurt an index. Like a world, each takes a size and a seed, and returns events and rings."""

import numpy as np
import pyarrow as pa

from asound_stream import worlds
from asound_stream.events import Kind
from asound_stream.settings import SECOND
from asound_stream.worlds.social_media import DAY, START
from asound_stream.worlds.world import events_of, named

BACKGROUND = 5  # a shape of size n lies among n / 5 social events
RING_POSTS = 20
QUESTIONS = 150


def one_affiliation(size, seed):
    """`size` accounts, the background's among them, share one post within an hour."""
    rng = np.random.default_rng(seed)
    times = START + 7 * DAY + rng.integers(0, 3_600, size)
    added = shares(named("account-", np.arange(size)), named("viral-", np.zeros(size, int)), times)
    events, rings = worlds.social(size // BACKGROUND, seed)
    return in_order(events, added), rings


def one_entity(size, seed):
    """One account shares `size` posts: all of the background's as they appear, and others of its own."""
    events, rings = worlds.social(size // BACKGROUND, seed)
    firsts = events.group_by("affiliation", use_threads=False).aggregate([("time", "min")])
    own = size - len(firsts)
    posts = pa.concat_arrays([firsts["affiliation"].combine_chunks(), named("own-", np.arange(own))])
    times = START + np.random.default_rng(seed).integers(0, 14 * DAY, own)
    times = np.append(firsts["time_min"].to_numpy() // SECOND, times)
    return in_order(events, shares(named("bot-", np.zeros(size, int)), posts, times)), rings


def one_ring(size, seed):
    """√size accounts all share the same 20 posts, each within 20 seconds."""
    rng = np.random.default_rng(seed)
    member, post = np.indices((round(size**0.5), RING_POSTS)).reshape(2, -1)
    times = START + rng.integers(0, 14 * DAY, RING_POSTS)[post] + rng.integers(0, 21, len(post))
    added = shares(named("puppet-", member), named("campaign-", post), times)
    events, rings = worlds.social(size // BACKGROUND, seed)
    return in_order(events, added), [*rings, set(added["entity"].to_pylist())]


def by_entity(size, seed):
    """A social log as a database would export it, so that time keeps jumping back."""
    events, rings = worlds.social(size, seed)
    return events.sort_by("entity"), rings


def late_crowd(size, seed):
    """`size / 5` accounts share one post within a day, and their events come in no order."""
    count = size // 5
    times = START + np.random.default_rng(seed).integers(0, DAY, count)
    return shares(named("account-", np.arange(count)), named("viral-", np.zeros(count, int)), times), []


def exam(size, seed):
    """`size / 1,000` pupils, one after another, each give one of four answers to the same questions."""
    pupil, question = np.indices((size // 1_000, QUESTIONS)).reshape(2, -1)
    answers = np.random.default_rng(seed).choice(4, len(pupil), p=[0.7, 0.15, 0.1, 0.05])
    return shares(named("pupil-", pupil), named("answer-", 4 * question + answers), START + question), []


def shares(entities, posts, seconds):
    return events_of(Kind.AFFILIATION, entities, affiliation=posts, time=pa.array(seconds * SECOND))


def in_order(*tables):
    return pa.concat_tables(tables).sort_by("time")
