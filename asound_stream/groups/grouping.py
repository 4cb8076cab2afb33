"""The groups as of one moment, and the paper's queries about them."""

import numpy as np

from asound_stream.alerts import moment_of
from asound_stream.errors import BadInput
from asound_stream.groups import posterior
from asound_stream.groups.chart import SMALLEST_GROUP
from asound_stream.groups.evidence import Evidence
from asound_stream.groups.links import links_of
from asound_stream.groups.model import Assumptions
from asound_stream.groups.odds import membership_log_odds
from asound_stream.groups.results import LinkRates, Membership, Move, Reason, Reasoning
from asound_stream.groups.roster import Roster
from asound_stream.groups.search import PATIENCE, Search
from asound_stream.groups.standing import STANDING, as_of_now, standings
from asound_stream.index.jit import Array

LISTED = 0.1  # the least probability of a membership that is listed unasked
WARM_PATIENCE = 3  # a stream searches again and again, so each search can give up sooner


class Grouping:
    """Fitted as it is made, from the roster's chart on. It does not change afterwards."""

    def __init__(
        self, evidence: Evidence, roster: Roster, count: int | None, assumptions: Assumptions, seed: int
    ) -> None:
        self.evidence = evidence
        self.chart: dict[int, list[str]] = {}  # the likeliest one, over all the retained links
        self.rates: list[LinkRates] = []
        self.is_uneven = False  # whether entities are drawn by their activity
        self._standing = np.zeros(0, STANDING)  # of each plausible membership
        self._ever = np.zeros(0)  # the probability that it has held at some time; `_now`, that it still does
        if evidence.link_count:
            count = count and min(count, evidence.entity_count)
            search = Search(
                evidence.merged.links, evidence.people, count, np.random.default_rng(seed), assumptions
            )
            self._learn(search, roster)
        self._ids = np.array(list(self.chart), np.int64)
        self._now = as_of_now(self._ever, self._standing)

    def _learn(self, search: Search, roster: Roster) -> None:
        evidence = self.evidence
        start = [evidence.numbers_of(members) for _, members in sorted(roster.chart.items())]
        start = [members for members in start if len(members) >= SMALLEST_GROUP]
        solution = search.run(start, WARM_PATIENCE if start else PATIENCE)
        if not solution.groups:
            return
        named = [evidence.names_of(members) for members in solution.groups]
        self.chart = dict(zip(roster.ids_for(named), named, strict=True))
        self.is_uneven = bool(np.ptp(solution.activities))
        keys, probabilities, self._samples, rates = posterior.sample(
            search, solution, posterior.EFFORT // (4 if start else 1)
        )
        self.rates = [
            LinkRates(*each) for each in zip(evidence.types, *(r.tolist() for r in rates), strict=True)
        ]
        self._fit = solution.fit(search.links, search.people)
        self._standing = standings(
            self._fit,
            evidence.merged.counts,
            keys,
            probabilities,
            ordered=evidence.is_ordered,
            uneven=self.is_uneven,
        )
        self._keys = self._standing["entity"] * len(named) + self._standing["group"]
        self._ever = np.zeros(len(self._keys))
        self._ever[np.searchsorted(self._keys, keys)] = probabilities

    def memberships(self, *entities: str, group: int | None = None) -> list[Membership]:
        """All of them, or one group's; or the given entities' in the groups that they are all in."""
        standing, chosen = self._standing, self._now >= LISTED
        if group is not None:
            chosen &= standing["group"] == self._place(group)
        if numbers := sorted({self.evidence.number_of(entity) for entity in entities}):
            chosen &= np.isin(standing["entity"], numbers)
            holds_all = np.bincount(standing["group"][chosen], minlength=len(self._ids)) == len(numbers)
            chosen &= holds_all[standing["group"]]
        ids, names = self._ids[standing["group"][chosen]], self.evidence.names_of(standing["entity"][chosen])
        found = map(Membership, ids.tolist(), names, self._now[chosen].round(4).tolist())
        return sorted(found, key=lambda each: (each.group, -each.probability, each.entity))

    def probability(self, entity: str, group: int) -> float:
        """That the entity is in the group."""
        return float(self._now[self._about(entity) & (self._standing["group"] == self._place(group))].sum())

    def together(self, a: str, b: str) -> float:
        """The probability that two entities share a group: the share of sampled charts in which they do."""
        first, second = np.flatnonzero(self._about(a)), np.flatnonzero(self._about(b))
        if str(a) == str(b):
            raise BadInput(f"a pair is two entities; got {a!r} twice")
        groups = self._standing["group"]
        shared, of_a, of_b = np.intersect1d(groups[first], groups[second], return_indices=True)
        if not len(shared):
            return 0.0
        both = self._sampled(first[of_a]) * self._sampled(second[of_b])
        return float(1 - (1 - both).prod(axis=1).mean())

    def moves(self) -> list[Move]:
        """Entities that have left a group while they went on linking, in the order of leaving."""
        standing, moves = self._standing, []
        leavers = np.flatnonzero(self._ever * standing["left"] >= 0.5)
        for place in leavers[np.argsort(standing["left_at"][leavers], kind="stable")]:
            old = standing[place]
            new = standing[(standing["entity"] == old["entity"]) & (standing["joined"] * self._now >= 0.5)]
            joined = int(self._ids[new["group"][new["together"].argmax()]]) if len(new) else None
            link, time = self.evidence.source_of(old["left_at"])
            (name,) = self.evidence.names_of(old["entity"][None])
            left, probability = int(self._ids[old["group"]]), float(self._ever[place] * old["left"])
            moves.append(Move(name, left, joined, probability, link, moment_of(time)))
        return moves

    def explain(self, entity: str, group: int) -> Reasoning:
        """The log odds of a membership, given the rest of the likeliest chart."""
        number, place, fit = self.evidence.number_of(entity), self._place(group), self._fit
        owners = fit.owned["owner"][links_of(fit.links, number)]
        owned, own = np.count_nonzero(fit.owned["owner"] == place), np.count_nonzero(owners == place)
        whys = {
            "size": f"the group has {fit.chart.sizes[place]:,} of {self.evidence.entity_count:,} entities",
            "attributes": "how much more common its attributes are among members than among outsiders",
            "links": f"the group owns {own:,} of its {len(owners):,} distinct links",
            "absence": f"{owned - own:,} of the group's {owned:,} distinct links lack it",
        }
        parts = membership_log_odds(fit, number, place)
        verdict = f"{entity} is in group {group} with probability {self.probability(entity, group):.4f}"
        for standing in self._standing[self._about(entity) & (self._standing["group"] == place)]:
            if standing["left"] >= 0.5:
                verdict += f": it has left, from link {self.evidence.source_of(standing['left_at'])[0]} on"
            elif max(standing["joined"], standing["newcomer"]) >= 0.5 and sum(parts) < 0:
                verdict += ": it has few of the group's links, but its own latest are with the group"
            elif standing["visitor"] >= 0.5 and sum(parts) > 0:
                verdict += ": it only visits, being far more often with another group"
        return Reasoning(verdict, sum(parts), tuple(map(Reason, whys, parts, whys.values())))

    def _sampled(self, places: Array) -> Array:
        """By sample, the chance that each of these memberships holds now."""
        held = np.array([np.isin(self._keys[places], sample) for sample in self._samples], np.float64)
        return as_of_now(held, self._standing[places])

    def _about(self, entity: str) -> Array:
        return self._standing["entity"] == self.evidence.number_of(entity)

    def _place(self, group: int) -> int:
        if group not in self.chart:
            raise BadInput(f"no group has the id {group!r}; the ids are {sorted(self.chart)}")
        return list(self.chart).index(group)
