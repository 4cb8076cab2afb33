"""Why a pair scores as it does, in parts that add up to the score."""

import math
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from asound_stream.alerts import moment_of, posterior_of
from asound_stream.index.jit import Array, Record
from asound_stream.index.population import MOMENTS
from asound_stream.index.stints import MEASURED
from asound_stream.scoring.calibration import PRIOR, least_ratio, norm_at
from asound_stream.scoring.family import Family
from asound_stream.scoring.monitor import Monitor
from asound_stream.scoring.verdicts import Judge


class Events(msgspec.Struct, frozen=True):
    """The first and last events of one entity's stint."""

    first_sequence: int
    last_sequence: int
    first_time: datetime | None
    last_time: datetime | None


class Part(msgspec.Struct, frozen=True):
    part: str  # "shared" for one shared stint, or the name of another term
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
    scorer: str
    score: float
    shared: int
    sequence: int
    parts: tuple[Part, ...]
    # The rest need a scorer that alerts.
    verdict: str = "this scorer ranks pairs, and does not say how likely a tie is"
    firing: bool = False
    posterior: float | None = None
    log_odds: float | None = None
    closeness: float | None = None
    comparisons: tuple[Comparison, ...] = ()


def explain(monitor: Monitor, ranker: Judge, numbers: dict[str, int], sequence: int) -> Explanation:
    """`numbers` holds the two entities."""
    family, index, (a, b) = monitor.family, monitor.population.index, sorted(numbers)
    pair = np.array([[numbers[a], numbers[b]]])
    degrees = index.degrees[pair[0]].tolist()
    (ranked,), (items,) = ranker(pair, min(degrees))
    items = items[: ranked["shared"]]
    items = items[np.lexsort((items["sequence"], -items["weight"]))]
    terms = family.terms(ranker.model, ranked, items, (a, b))
    parts = [
        *_shared_parts(family, ranked, items),
        *(Part(part, float(adds), why) for part, adds, why in terms),
    ]
    explanation = Explanation(a, b, family.scorer, float(ranked["ratio"]), len(items), sequence, tuple(parts))
    if not monitor.alerts:
        return explanation

    verdict = ranked if family.scores_log_odds else monitor.judge()(pair).verdicts[0]
    log_odds, closeness = float(verdict["log_odds"]), float(verdict["closeness"])
    if family.scores_log_odds:
        prior, population = _calibration_parts(verdict, index.entity_count)
        explanation = replace(explanation, score=log_odds, parts=(prior, *parts, population))
    firing = monitor.firing.holds(numbers[a], numbers[b])
    return replace(
        explanation,
        verdict=_verdict(monitor, verdict, items, firing),
        firing=firing,
        posterior=posterior_of(log_odds),
        log_odds=log_odds,
        closeness=closeness,
        comparisons=tuple(_compare(monitor, *each, closeness) for each in zip((a, b), degrees, strict=True)),
    )


def _shared_parts(family: Family, verdict: Record, items: Array) -> list[Part]:
    population, parts = family.population, []
    is_feature = population.index.layout == MEASURED
    for name, item in zip(population.affiliations.ids(items["affiliation"]).to_pylist(), items, strict=True):
        events = []
        for end in "ab":
            stint = population.stint(verdict[end], item[f"position_{end}"])
            start, last, *sequences = (int(stint[field]) for field in MOMENTS)
            events.append(
                Events(sequences[0], sequences[1], moment_of(last if is_feature else start), moment_of(last))
            )
        crowd = None if is_feature else int(item["crowd"])
        parts.append(
            Part("shared", float(item["weight"]), family.describe(verdict, item), name, crowd, *events)
        )
    return parts


def _calibration_parts(verdict: Record, entities: int) -> tuple[Part, Part]:
    prior = PRIOR - math.log(entities)
    discount = round(float(verdict["log_odds"] - prior - verdict["ratio"]), 10) or 0.0
    excuse = (
        "held to what their closeness supports in this population"
        if discount
        else "the population excuses none of it"
    )
    return (
        Part("prior", prior, f"the odds that two of {entities:,} entities are tied, before any evidence"),
        Part("population", discount, excuse),
    )


def _compare(monitor: Monitor, entity: str, degree: int, closeness: float) -> Comparison:
    location, scale = map(float, norm_at(monitor.norms, degree))
    share = -math.expm1(-math.exp(min((location - closeness) / scale, 50)))
    return Comparison(entity, degree, max(location - scale * math.log(math.log(2)), 0.0), share)


def _verdict(monitor: Monitor, verdict: Record, items: Array, firing: bool) -> str:
    if verdict["log_odds"] >= monitor.bar:
        return "they are more alike than chance explains" + (
            "" if firing else ", but await a checkpoint to fire"
        )
    if firing:
        return (
            "they have fallen below the threshold, and resolve once a checkpoint finds them clearly below it"
        )
    if not len(items):
        return "they share nothing"
    if rule := monitor.family.shortfall(verdict, items):
        return rule
    ratio, needed = verdict["ratio"], least_ratio(monitor.bar, monitor.population.index.entity_count)
    if ratio < needed:
        return (
            f"they share too little that is rare: evidence of {ratio:.1f}, where an alert needs {needed:.1f}"
        )
    return "innocent entities of like activity come this close to someone too often here"
