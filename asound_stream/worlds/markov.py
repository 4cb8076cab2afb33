"""Careers that follow the Markov process of Friedland's section 2.3.3, with tribes and bought offices."""

import numpy as np
import pyarrow as pa

from asound_stream.events import Kind
from asound_stream.index.jit import Array
from asound_stream.settings import UNITS
from asound_stream.worlds.world import World, events_of, named, named_sets, popular

JOB = np.dtype([(name, "i8") for name in ("person", "office", "start", "end")])  # in days since 1970
FIRST_DAY, TODAY = 7_305, 18_262  # 1990 and 2020
STAYING = 0.6  # the chance of another job after this one
SUCCESSORS, FOLLOWING = 3, 0.4  # that share of an office's leavers go to one of its usual successors
BOUGHT, SALES, BETWEEN_SALES = 0.02, 3, 400


def careers(size: int, seed: int = 0, *, tied: float = 0.02, skew: float = 1) -> World:
    """About `size` dated stints in order of start. Those that run past the last day are open.

    A share `tied` of the people are in tribes of two to four, who join three to five unrelated offices
    within weeks of each other. Some offices are bought three times, so their staff innocently do the same.
    A lower `skew` makes the largest offices smaller.
    """
    rng = np.random.default_rng(seed)
    people, offices = max(round(size * 0.46), 4), max(size // 10, 10)
    tribes = _tribes(rng, people, round(tied * people))
    loners = np.setdiff1d(np.arange(people), [member for tribe in tribes for member in tribe])
    jobs = _walk(rng, loners, offices, skew)
    jobs = np.concatenate([jobs, *(_together(rng, each, offices, skew) for each in tribes)])
    jobs = _sell(rng, jobs, offices)
    jobs = jobs[jobs["start"] <= TODAY]
    jobs = jobs[np.lexsort([jobs[name] for name in ("end", "office", "person", "start")])]
    events = events_of(
        Kind.STINT,
        named("person-", jobs["person"].copy()),
        affiliation=named("office-", jobs["office"].copy()),
        time=pa.array(jobs["start"] * UNITS["d"]),
        end=pa.array(jobs["end"] * UNITS["d"], mask=jobs["end"] > TODAY),
    )
    return events, named_sets("person-", tribes)


def _tribes(rng: np.random.Generator, people: int, tied: int) -> list[Array]:
    cuts = rng.integers(2, 5, tied).cumsum()
    return np.split(rng.permutation(people), cuts[cuts <= tied])[:-1]


def _walk(rng: np.random.Generator, person: Array, offices: int, skew: float) -> Array:
    successors = popular(rng, (offices, SUCCESSORS), offices, skew)
    office, start = popular(rng, len(person), offices, skew), rng.integers(FIRST_DAY, TODAY, len(person))
    jobs = [np.empty(0, JOB)]
    while count := len(person):
        end = start + _tenures(rng, count)
        jobs.append(_jobs(person, office, start, end))
        usual = successors[office, rng.integers(SUCCESSORS, size=count)]
        office = np.where(rng.random(count) < FOLLOWING, usual, popular(rng, count, offices, skew))
        staying = rng.random(count) < STAYING
        person, office, start = person[staying], office[staying], end[staying] + 1
    return np.concatenate(jobs)


def _together(rng: np.random.Generator, tribe: Array, offices: int, skew: float) -> Array:
    path = popular(rng, int(rng.integers(3, 6)), offices, skew)
    moves = np.append(0, _tenures(rng, len(path)).cumsum())
    moves += rng.integers(FIRST_DAY, max(TODAY - moves[-2] - 60, FIRST_DAY + 1))
    days = moves + rng.integers(0, 60, (len(tribe), len(moves)))
    return _jobs(tribe[:, None], path, days[:, :-1], days[:, 1:] - 1)


def _sell(rng: np.random.Generator, jobs: Array, offices: int) -> Array:
    """A bought office takes a new id, so each job there ends and another starts."""
    first_sale = np.where(rng.random(offices) < BOUGHT, rng.integers(FIRST_DAY, TODAY, offices), 10 * TODAY)
    for sale in range(SALES):
        day = first_sale[jobs["office"] % offices] + sale * BETWEEN_SALES
        after, before = jobs["end"] >= day, jobs["start"] < day
        renamed = jobs[after]
        renamed["office"] += offices
        renamed["start"] = np.maximum(renamed["start"], day[after])
        jobs["end"] = np.minimum(jobs["end"], day - 1)
        jobs = np.concatenate([jobs[before], renamed])
    return jobs


def _tenures(rng: np.random.Generator, count: int) -> Array:
    return 90 + rng.lognormal(np.log(700), 0.7, count).astype(int)


def _jobs(*columns: Array) -> Array:
    return np.rec.fromarrays(np.broadcast_arrays(*columns), JOB).ravel().view(JOB, np.ndarray)
