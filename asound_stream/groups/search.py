"""The default fit: k-groups, with rounds that sow new groups and weed out those that do not pay."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from asound_stream.groups.activity import UNEVEN, activities_of, unevenness
from asound_stream.groups.chart import SMALLEST_GROUP, Chart
from asound_stream.groups.demographics import Demographics
from asound_stream.groups.links import Links, spans
from asound_stream.groups.model import WORLD, Assumptions, Rates
from asound_stream.groups.ownership import Fit
from asound_stream.groups.sweep import sweep
from asound_stream.index.jit import Array

MOST_GROUPS = 2_000
PATIENCE = 12  # fruitless rounds in a row
EFFORT = 150_000  # links that those rounds may cover between them, so that large logs get fewer
FIRST_SAMPLE = 20_000  # links; a larger log is searched on growing samples
SWEEPS = 6
LARGEST_SEED = 30
THRIFT = 0.15  # a further group must add this share of what the average group does
ALIKE = 1 / 3  # the likeness from which two groups may be pieces of one
ROUGH_PATIENCE = 4  # for the search that tells whether activity is even


class Solution(NamedTuple):
    groups: list[Array]
    rates: Rates
    activities: Array

    def fit(self, links: Links, people: Demographics, seed: int | None = None) -> Fit:
        return Fit.of(links, Chart.of(self.groups, people, self.activities), self.rates, seed)


class Trial(NamedTuple):
    solution: Solution
    fit: Fit
    score: float  # the objective over K ** THRIFT


class Search(NamedTuple):
    links: Links
    people: Demographics
    wanted: int | None  # how many groups; None to choose
    random: np.random.Generator
    assumptions: Assumptions = Assumptions()
    exact: bool = True  # equation 1, or else equation 3, which overstates pi and loses large, faint groups

    def run(self, start: list[Array], patience: int = PATIENCE) -> Solution:
        total = len(self.links.types)
        if not start and total > 2 * FIRST_SAMPLE:
            sample = np.sort(self.random.choice(total, max(total // 8, FIRST_SAMPLE), replace=False))
            start = self._replace(links=self.links.take(sample)).run([], patience).groups
        rates = Rates.first(int(self.links.types.max()) + 1, self.assumptions)
        even = Solution(start, rates, np.ones(self.links.entity_count))
        # Even activity comes first, because uneven activity can explain away groups yet to be found.
        rough = self._replace(exact=False)
        first = rough._try(even) if start else rough._improve(rough._try(even), min(patience, ROUGH_PATIENCE))
        if unevenness(first.fit) > UNEVEN:
            # Such groups have cliques inside them, each of which equation 1 would reward as a group.
            uneven = first.solution._replace(activities=activities_of(self.links))
            # They also trap a search more often, so it starts afresh a few times where that is cheap.
            afresh = [uneven._replace(groups=[], rates=rates)] * (patience // 3) * (total <= 2 * FIRST_SAMPLE)
            trials = (rough._improve(rough._try(each), patience) for each in [uneven, *afresh])
            return max(trials, key=lambda trial: trial.score).solution
        return self._improve(self._try(first.solution._replace(rates=rates)), patience).solution

    def _improve(self, best: Trial, patience: int) -> Trial:
        failures, sown = 0, 4
        while failures < min(patience, EFFORT // len(self.links.types) or 1):
            groups = best.solution.groups
            missing = (self.wanted or 0) - len(groups)
            seeds = self._seeds(best.fit, min(max(sown, missing), MOST_GROUPS - len(groups)))
            found = self._try(best.solution._replace(groups=groups + seeds))
            gain = found.score - best.score if missing <= 0 else math.inf
            failures = 0 if gain > 1 + 1e-3 * abs(best.score) else failures + 1
            best = found if gain > 0 else best
            sown = max(3, len(groups) // 4, 3 * (len(best.solution.groups) - len(groups)))
        return best if self.wanted else self._mend(best)

    def _mend(self, best: Trial) -> Trial:
        """Merge groups while that pays. Weeding cannot mend a split group, since each piece has a use."""
        while len(groups := best.solution.groups) > 1:
            likeness = best.fit.chart.likeness()
            # All that are like one of the closest pair, since a merger of just two may not pay.
            pieces = likeness[np.triu(likeness, 1).max(axis=1).argmax()] >= ALIKE
            if pieces.sum() < 2:
                break
            whole = np.unique(np.concatenate([*compress(groups, pieces)]))
            found = self._try(best.solution._replace(groups=[*compress(groups, ~pieces), whole]))
            if found.score <= best.score:
                break
            best = found
        return best

    def _try(self, solution: Solution) -> Trial:
        """Settle, and drop the least useful groups: down to the count, or while that raises the objective."""
        solution = self._settle(solution)
        fit, sown = self.fit(solution), len(solution.groups)
        while weeds := self._weeds(fit):
            kept = [members for group, members in enumerate(solution.groups) if group not in weeds]
            solution = solution._replace(groups=kept)
            fit = self.fit(solution)
        if len(solution.groups) < sown:
            solution = self._settle(solution)
            fit = self.fit(solution)
        return Trial(solution, fit, fit.objective() / max(len(solution.groups), 1) ** THRIFT)

    def _settle(self, solution: Solution) -> Solution:
        """Alternate between memberships and owners, and then learn the rates."""
        if not solution.groups:
            return solution
        fit = self.fit(solution)
        for _ in range(SWEEPS):
            if sweep(fit, greedy=True).flips <= fit.chart.sizes.sum() // 200:
                break
        return self.learned(solution, fit)

    def fit(self, solution: Solution) -> Fit:
        return solution.fit(self.links, self.people, int(self.random.integers(2**63)) if self.exact else None)

    def learned(self, solution: Solution, fit: Fit) -> Solution:
        """The fit's chart, and the rates after one step of EM."""
        rates = solution.rates.learned(self.links, fit.owned["owner"], fit.owned["inside"], self.assumptions)
        return Solution(fit.chart.groups(), rates, solution.activities)

    def _weeds(self, fit: Fit) -> set[int]:
        count, owned = len(fit.chart.sizes), fit.owned[fit.owned["owner"] != WORLD]
        weights = self.links.weights[fit.owned["owner"] != WORLD]
        worth = np.bincount(owned["owner"], weights * owned["margin"], count) + fit.log_priors()
        # The weight that each group would hand to each other. The last column is the world's.
        handed = np.zeros((count, count + 1))
        np.add.at(handed, (owned["owner"], owned["runner_up"]), weights)
        toll = THRIFT * max(fit.objective(), 0)
        own, weeds = handed.sum(axis=1), list[int]()
        # Without a group, each of the others is chosen more often.
        worth += (own.sum() - handed[:, WORLD]) * np.log1p(-fit.chart.shares() * (count > 1))
        for group in np.argsort(worth, kind="stable").tolist():
            left = count - len(weeds)
            if left <= self.wanted if self.wanted else worth[group] + math.log(left) >= toll / left:
                break
            if handed[group, weeds].sum() + handed[weeds, group].sum() <= own[group] / 10:
                weeds.append(group)  # or else its worth has just changed
            elif self.wanted:
                break
        return set(weeds)

    def _seeds(self, fit: Fit, count: int) -> list[Array]:
        """Each is an entity and its usual company, in links that no group owns or else in any."""
        links, seeds = self.links, []
        for among, share in ((fit.owned["inside"] < 2, count - count // 2), (True, count // 2)):
            weights = links.weights * among + 1e-6
            activity = np.bincount(links.members, np.repeat(weights, links.sizes)) ** 2
            for entity in self.random.choice(len(activity), share, p=activity / activity.sum()):
                met = links.appearances[links.first_links[entity] : links.first_links[entity + 1]]
                company, places = np.unique(links.members[spans(links.starts, met)], return_inverse=True)
                times = np.bincount(
                    places, np.repeat(weights[met], links.starts[met + 1] - links.starts[met])
                )
                order = np.argsort(-times - self.random.random(len(times)) * 1e-7)
                usual = int((times >= np.median(times)).sum())
                seeds.append(
                    company[order[: self.random.integers(SMALLEST_GROUP, min(usual, LARGEST_SEED) + 2)]]
                )
        return seeds
