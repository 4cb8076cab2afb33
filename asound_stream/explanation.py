"""Why a pair scores as it does, in parts that add up to the score."""

import math
from datetime import datetime

import msgspec
import numpy as np

from asound_stream.alerts import moment_of, posterior_of
from asound_stream.index.jit import Array, Record
from asound_stream.index.stints import FOR_EVER
from asound_stream.scoring.calibration import PRIOR, least_ratio, norm_at
from asound_stream.scoring.lockstep import CHOICE_OF_RATE, COPY_RATES
from asound_stream.scoring.monitor import Monitor
from asound_stream.settings import format_duration


class Events(msgspec.Struct, frozen=True):
    """The first and last events of one entity's stint."""

    first_sequence: int
    last_sequence: int
    first_time: datetime | None
    last_time: datetime | None


class Part(msgspec.Struct, frozen=True):
    part: str  # prior, shared, unshared, rate, occasion or population
    adds: float
    why: str
    affiliation: str | None = None
    crowd: int | None = None
    events_a: Events | None = None
    events_b: Events | None = None


class Comparison(msgspec.Struct, frozen=True):
    """The pair's closeness beside the best matches of entities as active as one of the two."""

    entity: str
    degree: int
    usual_closeness: float  # the median
    share_as_close: float


class Explanation(msgspec.Struct, frozen=True):
    a: str
    b: str
    score: float
    posterior: float
    firing: bool
    shared: int
    closeness: float
    sequence: int
    verdict: str
    comparisons: tuple[Comparison, ...]
    parts: tuple[Part, ...]


def explain(monitor: Monitor, numbers: dict[str, int], sequence: int) -> Explanation:
    """`numbers` holds the two entities."""
    index, (a, b) = monitor.population.index, sorted(numbers)
    pair = np.array([[numbers[a], numbers[b]]])
    degrees = index.degrees[pair[0]].tolist()
    (verdict,), (items,) = monitor.judge()(pair, min(degrees))
    score, closeness, shared = float(verdict["log_odds"]), float(verdict["closeness"]), int(verdict["shared"])
    unshared, fewer = min(degrees) - shared, (a, b)[degrees[1] < degrees[0]]

    evidence = [
        *_shared_parts(monitor, verdict, items[:shared]),
        Part("unshared", unshared * math.log(1 - verdict["rate"]), f"{unshared:,} of {fewer}'s {min(degrees):,} stints are not shared"),
        Part("rate", -CHOICE_OF_RATE, f"copying {verdict['rate']:.0%} fits best of the {len(COPY_RATES)} rates tried"),
    ]  # fmt: skip
    one_occasion = verdict["ratio"] - math.fsum(part.adds for part in evidence)
    if one_occasion < -1e-6:
        why = f"all that they share fell within one {format_duration(index.window)} window, as one post's links would"
        evidence.append(Part("occasion", one_occasion, why))
    prior = PRIOR - math.log(index.entity_count)
    discount = min(score - prior - float(verdict["ratio"]), 0.0)
    parts = (
        Part("prior", prior, f"the odds that two of {index.entity_count:,} entities are tied, before any evidence"),
        *evidence,
        Part("population", discount, "entities this active come close to someone here anyway" if discount < -1e-6 else "the population excuses none of it"),
    )  # fmt: skip
    firing = monitor.firing.holds(numbers[a], numbers[b])
    return Explanation(
        a, b, score, posterior_of(score), firing, shared, closeness, sequence,
        _verdict(monitor, verdict, firing, one_occasion < -1e-6),
        tuple(_compare(monitor, name, degree, closeness) for name, degree in zip((a, b), degrees, strict=True)),
        parts,
    )  # fmt: skip


def _shared_parts(monitor: Monitor, verdict: Record, items: Array) -> list[Part]:
    index = monitor.population.index
    items = items[np.lexsort((np.maximum(items["sequence_a"], items["sequence_b"]), items["crowd"]))]
    names = monitor.population.affiliations.ids(items["affiliation"]).to_pylist()
    when = "" if index.window == FOR_EVER else " at the time"
    parts = []
    for name, item in zip(names, items, strict=True):
        crowd, events = int(item["crowd"]), []
        for end in "ab":
            stint = index.histories.pool[
                index.histories.heads["first"][verdict[end]] + item[f"position_{end}"]
            ]
            _, _, start, last, first_sequence, last_sequence = stint.tolist()
            events.append(Events(first_sequence, last_sequence, moment_of(start), moment_of(last)))
        why = f"nobody else was there{when}" if crowd == 2 else f"in a crowd of {crowd:,}{when}"
        parts.append(Part("shared", float(item["weight"]), why, name, crowd, *events))
    return parts


def _compare(monitor: Monitor, entity: str, degree: int, closeness: float) -> Comparison:
    location, scale = map(float, norm_at(monitor.norms, degree))
    share = -math.expm1(-math.exp(min((location - closeness) / scale, 50)))
    return Comparison(entity, degree, max(location - scale * math.log(math.log(2)), 0.0), share)


def _verdict(monitor: Monitor, verdict: Record, firing: bool, one_occasion: bool) -> str:
    needed = least_ratio(monitor.bar, monitor.population.index.entity_count)
    if verdict["log_odds"] >= monitor.bar:
        return "they are more alike than chance explains" + (
            "" if firing else ", and will fire at the next checkpoint"
        )
    if firing:
        return (
            "they have fallen below the threshold, and resolve once a checkpoint finds them clearly below it"
        )
    if not verdict["shared"]:
        return "they share nothing"
    if one_occasion:
        return "they met on one occasion only, and it takes two"
    if verdict["ratio"] < needed:
        return f"they share too little that is rare: their evidence is {verdict['ratio']:.1f}, and an alert needs {needed:.1f}"
    return "innocent entities of like activity come this close to someone too often here"
