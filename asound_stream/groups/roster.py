"""What lasts from one fit to the next: the groups by name, and the memberships that were announced."""

from collections import Counter

import msgspec
import numpy as np

from asound_stream.groups.chart import Chart
from asound_stream.groups.demographics import Demographics
from asound_stream.groups.evidence import LARGEST_TELLING_LINK, links_from
from asound_stream.groups.history import History
from asound_stream.groups.model import FIRST_RATE, Rates
from asound_stream.groups.ownership import Fit
from asound_stream.groups.results import LinkRates
from asound_stream.index.jit import Array

SAME_GROUP = 0.25  # the least Jaccard index at which a group keeps its id


class Roster(msgspec.Struct, frozen=True):
    chart: dict[int, list[str]] = {}  # the best one, where the next fit starts
    members: dict[int, dict[str, float]] = {}  # as announced, with their probabilities
    rates: list[LinkRates] = []
    population: int = 0
    last_id: int = 0

    def ids_for(self, groups: list[list[str]]) -> list[int]:
        """Each group takes the id of the old one that it is most like. New ids go to the largest first."""
        former: dict[str, list[int]] = {}
        for id, members in self.chart.items():
            for entity in members:
                former.setdefault(entity, []).append(id)
        likenesses = [
            (-shared / (len(members) + len(self.chart[id]) - shared), id, place)
            for place, members in enumerate(groups)
            for id, shared in Counter(id for entity in members for id in former.get(entity, ())).items()
        ]
        ids, free = [0] * len(groups), set(self.chart)
        for unlikeness, id, place in sorted(likenesses):
            if -unlikeness >= SAME_GROUP and id in free and not ids[place]:
                ids[place] = id
                free.remove(id)
        new = sorted(
            (-len(members), min(members), place) for place, members in enumerate(groups) if not ids[place]
        )
        for id, (*_, place) in enumerate(new, self.last_id + 1):
            ids[place] = id
        return ids

    def without(self, entity: str) -> "Roster":
        return msgspec.structs.replace(
            self,
            chart={id: [each for each in members if each != entity] for id, members in self.chart.items()},
            members={
                id: {each: probability for each, probability in members.items() if each != entity}
                for id, members in self.members.items()
            },
        )

    def owners(self, history: History, chosen: Array) -> dict[str, int | None]:
        """By equation 3, the group that owns each of these links, or None for the world."""
        rows, names = history.rows(), history.names
        rows = rows[np.isin(rows["affiliation"], chosen)]
        rows["affiliation"] = np.searchsorted(chosen, rows["affiliation"])
        links = links_from(rows, len(chosen), count := names["entity"].count)
        telling = np.flatnonzero(
            (links.sizes >= 2) & (links.sizes <= min(LARGEST_TELLING_LINK, self.population))
        )
        groups = [names["entity"].find(list(members)) for members in self.members.values()]
        chart = Chart.of(groups, Demographics.of(count, {}), np.ones(count))
        known = {each.type: (each.innocent_link, each.innocent_member) for each in self.rates}
        types = history.link_types()
        rates = np.array([known.get(each, (FIRST_RATE, FIRST_RATE)) for each in types]).reshape(-1, 2)
        fit = Fit.of(links.take(telling), chart, Rates(*rates.T), population=self.population)
        owners = np.full(len(chosen), None)
        owners[telling] = np.array([*self.members, None], object)[fit.owned["owner"]]
        return dict(zip(names["affiliation"].ids(chosen).to_pylist(), owners.tolist(), strict=True))
