"""Scorers for dated stints: chapter 2's five, and `career`."""

import math
from typing import Any, NamedTuple

import numpy as np

from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.lists import items_of
from asound_stream.index.matching import match_stints
from asound_stream.index.stints import DATED, Index, degree_of, is_at, is_open, seek, size_of
from asound_stream.models.following import FOLLOWS, following_ratio
from asound_stream.models.lockstep import fit_to_a_copy
from asound_stream.models.transitions import DAY, MOVE, always, estimate, list_people, time_bin, transition
from asound_stream.scoring.family import Family, Term
from asound_stream.scoring.model import Model, Probe, rounded
from asound_stream.scoring.outlook import Outlook, whole_stages
from asound_stream.scoring.rehearsal import Rehearsal
from asound_stream.scoring.scan import prefix_scan
from asound_stream.scoring.scratch import Scratch, spread

NAMES = ("career", "prob", "prob-timebins", "prob-notime", "jobs", "years")
CAREER, PROB, PROB_TIMEBINS, PROB_NOTIME, JOBS, YEARS = range(len(NAMES))


class Careers(NamedTuple):
    method: int
    least_shared: int
    now: int  # where open stints end, for `years`

    def fit_pair(self, index: Index, verdict: Record, floor: float, scratch: Scratch) -> None:
        verdict.shared, verdict.ratio = _shared_jobs(index, verdict.a, verdict.b, scratch.matches), 0.0
        if verdict.shared >= self.least_shared:
            verdict.ratio = _weigh(self, index, verdict, floor, scratch)
        elif floor <= 0:
            verdict.ratio = min(_weigh(self, index, verdict, floor, scratch), 0.0)

    def own_ratio(self, index: Index, entity: int, scratch: Scratch) -> float:
        return fit_to_a_copy(index, entity, scratch)

    def scan_partners(self, index: Index, probe: Probe, scratch: Scratch) -> int:
        return prefix_scan(self, index, probe, scratch)

    def stint_heft(self, index: Index, degree: int, stint: Record) -> float:
        return 0.0

    def quick_ceiling(self, index: Index, shared: int, heft: float, fewest: int) -> float:
        return math.inf if shared >= self.least_shared else -math.inf

    def pair_ceiling(self, index: Index, probe: Probe, lead: Record, degree: int) -> float:
        return self.quick_ceiling(index, wide(lead.shared), 0.0, degree)


@step
def _shared_jobs(index: Index, a: int, b: int, matches: Array) -> int:
    """The first match at each affiliation, in the order in which the two came to share them."""
    count = 0
    for i in range(match_stints(index, a, b, matches)):
        if not count or matches[i].affiliation != matches[count - 1].affiliation:
            matches[count] = matches[i]
            count += 1
    for i in range(1, count):
        matches[count] = matches[i]
        held = matches[count]
        while i and (matches[i - 1].start, matches[i - 1].sequence) > (held.start, held.sequence):
            matches[i] = matches[i - 1]
            i -= 1
        matches[i] = held
    return count


@step
def _weigh(model: Careers, index: Index, verdict: Record, floor: float, scratch: Scratch) -> float:
    """Weigh the shared jobs quickly and then, while the floor is in reach, exactly. Returns the ratio."""
    a, b, jobs = verdict.a, verdict.b, scratch.matches[: verdict.shared]
    unshared = min(degree_of(index, a), degree_of(index, b)) - len(jobs) if model.method == CAREER else 0
    gains, losses = 0.0, unshared * math.log(1 - FOLLOWS)
    for exactly in (False, True):
        for i in range(len(jobs)):
            if exactly and gains + losses < floor:
                break
            gains -= jobs[i].weight if exactly else 0.0
            jobs[i].weight = rounded(_weight(model, index, a, b, i, exactly, scratch))
            gains += jobs[i].weight
    return gains + losses


@step
def _weight(model: Careers, index: Index, a: int, b: int, i: int, exactly: bool, scratch: Scratch) -> float:
    """What shared job `i` adds. If not `exactly`, a quick figure that is never lower."""
    job, before = scratch.matches[i], scratch.matches[max(i - 1, 0)]
    if model.method == CAREER:
        return following_ratio(index, a, b, i, exactly, scratch)
    if model.method == JOBS:
        return 1.0
    if model.method == YEARS:
        return _overlap(index, a, b, job, model.now) / (365.25 * DAY)
    if exactly:
        return _prob(model.method, index, job, before, i == 0, scratch)
    at_least_one_of = size_of(index, before.affiliation) if i else index.totals[0].entities
    return math.log(at_least_one_of)


@step
def _prob(method: int, index: Index, job: Record, before: Record, is_first: bool, scratch: Scratch) -> float:
    """One factor of equation 2.1, as -ln: p for the first job, and then w, y or z."""
    source, target = always(before.affiliation), always(job.affiliation)
    if method == PROB_TIMEBINS:
        source, target = (
            time_bin(index, before.affiliation, before.start),
            time_bin(index, job.affiliation, job.start),
        )
    if is_first:
        return math.log(index.totals[0].entities / list_people(index, target, False, scratch))
    return -math.log(transition(index, source, target, method == PROB, scratch))


@step
def _overlap(index: Index, a: int, b: int, job: Record, now: int) -> int:
    """All the time that the two spent at the job's affiliation together."""
    total = 0
    for ours in items_of(index.histories, a)[job.position_a :]:
        if ours.affiliation != job.affiliation:
            break
        position = seek(index, b, ours.affiliation, ours.start)
        while is_at(index, b, position, ours.affiliation, ours.last):
            theirs = items_of(index.histories, b)[position]
            total += min(ours.last, theirs.last, now) - max(ours.start, theirs.start)
            position += 1
    return total


@kernel
def _size_up(after: Index, stages: Array) -> None:
    """The ceilings go by the number of jobs alone, so an office's size serves for a crowd, uncounted."""
    for stage in stages:
        for stint in items_of(after.histories, stage.entity):
            stint.crowd = size_of(after, stint.affiliation)


class CareerFamily(Family):
    layout, looks_ahead = DATED, True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.least_shared, self.scores_log_odds = self.settings.min_shared, self.scorer == "career"

    def alerter(self) -> Careers:
        return Careers(NAMES.index(self.scorer), self.least_shared, 0)

    def outlook(self, rehearsal: Rehearsal) -> Outlook:
        before, after = rehearsal.before, rehearsal.after
        stages = whole_stages(before, after, self.least_shared)
        spread(after, len(stages), lambda some, _: _size_up(after, stages[some]))
        return Outlook.of(before, after, stages)

    def ranker(self) -> Careers:
        if self.scorer != "years":
            return self.alerter()
        stints = self.population.index.histories.flattened()[0]
        known = np.where(is_open(stints["last"]), stints["start"], stints["last"])
        return self.alerter()._replace(now=int(known.max(initial=np.iinfo(np.int64).min)))

    def describe(self, verdict: Record, item: Record) -> str:
        a, b = (self.population.stint(verdict[end], item[f"position_{end}"])["start"] for end in "ab")
        days = abs(a - b) // DAY
        when = f"{days:,} days apart" if days else "on the same day"
        return f"joined {when}; {super().describe(verdict, item)}"

    def terms(self, model: Model, verdict: Record, items: Array, names: tuple[str, str]) -> list[Term]:
        terms = []
        if self.scorer == "career":
            degrees = self.population.index.degrees[[verdict["a"], verdict["b"]]].tolist()
            fewest, name = min(zip(degrees, names, strict=True))
            why = f"{fewest - len(items):,} of {name}'s {fewest:,} jobs are not shared"
            terms.append(Term("unshared", (fewest - len(items)) * math.log(1 - FOLLOWS), why))
        if shortfall := self.shortfall(verdict, items):
            rest = verdict["ratio"] - items["weight"].sum() - sum(term.adds for term in terms)
            terms.append(Term("too few", rest, shortfall))
        return terms

    def shortfall(self, verdict: Record, items: Array) -> str | None:
        return f"they share fewer than {self.least_shared} jobs" if len(items) < self.least_shared else None

    def transitions(self, entities: Array) -> Array:
        """The estimates for each move from one job to the next that these entities made."""
        index = self.population.index
        stints, owners = index.histories.flattened(entities)
        order = np.lexsort((stints["first_sequence"], stints["start"], owners))
        stints, is_move = stints[order], np.diff(owners[order]) == 0
        left, joined = stints[:-1][is_move], stints[1:][is_move]
        moves = np.zeros(len(left), MOVE)
        moves["source"], moves["left"] = left["affiliation"], left["start"]
        moves["target"], moves["joined"] = joined["affiliation"], joined["start"]
        moves = moves[np.argsort(-moves["joined"], kind="stable")]
        moves = moves[np.unique(moves["source"] << 32 | moves["target"], return_index=True)[1]]
        estimate(index, moves, Scratch.of(index))
        return moves
