"""A history as the models read it: whole links in order of time, with the names behind the numbers."""

from functools import cached_property

import numpy as np

from asound_stream.errors import UnknownEntity
from asound_stream.groups.demographics import Demographics
from asound_stream.groups.history import History, first_of_each
from asound_stream.groups.links import Links, Merged, offsets, spans
from asound_stream.index.jit import Array
from asound_stream.index.names import UNKNOWN
from asound_stream.index.stints import NO_TIME

LARGEST_TELLING_LINK = 200  # a larger one says little about any two members, at a cost that is quadratic


class Evidence:
    def __init__(self, history: History) -> None:
        rows, times = history.rows(), history.link_times()
        self._names, self._descriptions = history.names, dict(history.descriptions)
        self.types = history.link_types()
        self._every = links_from(rows, len(times), self._names["entity"].count)
        sizes = self._every.sizes
        self.lone_count, self._crowded = int((sizes < 2).sum()), np.flatnonzero(sizes > LARGEST_TELLING_LINK)
        is_telling = (sizes >= 2) & (sizes <= LARGEST_TELLING_LINK)
        self._telling = np.flatnonzero(is_telling)[np.argsort(times[is_telling], kind="stable")]
        # The population is those in telling links. The rest would seem to be avoided by everyone.
        self._entities = np.flatnonzero(np.bincount(self._every.members[np.repeat(is_telling, sizes)]))
        self.entity_count = len(self._entities)
        self._numbers = np.full(self._every.entity_count + 1, UNKNOWN, np.int32)
        self._numbers[self._entities] = np.arange(self.entity_count)
        self._times = times
        # With no times the order of arrival stands in, unless rows were sorted by something other than link.
        runs = np.count_nonzero(np.diff(rows["affiliation"]))
        self.is_ordered = bool((times != NO_TIME).all() or runs < (len(times) + len(rows)) / 2)

    @property
    def link_count(self) -> int:
        return len(self._telling)

    @property
    def crowded_count(self) -> int:
        return len(self._crowded)

    def telling(self) -> Links:
        return self._take(self._telling)

    def crowded(self) -> Links:
        return self._take(self._crowded)

    def _take(self, chosen: Array) -> Links:
        every = self._every
        members = self._numbers[every.members[spans(every.starts, chosen)]]
        sizes = np.diff(offsets(members != UNKNOWN)[offsets(every.sizes[chosen])])
        return Links.of(
            sizes, members[members != UNKNOWN], every.types[chosen], np.ones(len(chosen)), self.entity_count
        )

    def _find(self, names: list[str]) -> Array:
        return self._numbers[self._names["entity"].find(names).clip(max=len(self._numbers) - 1)]

    @cached_property
    def merged(self) -> Merged:
        """What groups are fitted to."""
        return self.telling().merged()

    @cached_property
    def people(self) -> Demographics:
        numbers = self._find(list(self._descriptions)).tolist()
        described = zip(numbers, self._descriptions.values(), strict=True)
        known = {number: each.attributes for number, each in described if number != UNKNOWN}
        return Demographics.of(self.entity_count, known)

    def source_of(self, link: int) -> tuple[str, int]:
        """The id and time of the last link that is merged into this one."""
        number = self._telling[self.merged.lasts[[link]]]
        return self._names["affiliation"].ids(number)[0].as_py(), int(self._times[number[0]])

    def names_of(self, entities: Array) -> list[str]:
        return self._names["entity"].ids(self._entities[entities]).to_pylist()

    def numbers_of(self, names: list[str]) -> Array:
        """Of those that are here."""
        numbers = self._find(names)
        return numbers[numbers != UNKNOWN]

    def number_of(self, name: str) -> int:
        if not len(numbers := self.numbers_of([str(name)])):
            raise UnknownEntity(
                f"no entity is named {name!r} among the {self.entity_count:,} in usable links"
            )
        return int(numbers[0])


def links_from(rows: Array, link_count: int, entity_count: int) -> Links:
    """A link's type is that of its first row."""
    kept = np.flatnonzero(first_of_each(rows))
    kept = kept[np.argsort(rows["affiliation"][kept], kind="stable")]
    sizes = np.bincount(rows["affiliation"][kept], minlength=link_count)
    types = rows["type"][kept[np.cumsum(sizes) - sizes]]
    return Links.of(sizes, rows["entity"][kept], types, np.ones(link_count), entity_count)
