"""Entities that keep the same company and never appear in the same link (the paper's "Detecting aliases")."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from asound_stream.errors import BadInput
from asound_stream.groups.evidence import Evidence
from asound_stream.groups.links import Links, links_of, members_of
from asound_stream.groups.results import Alias, Reason, Reasoning
from asound_stream.index.jit import Array, kernel, step, view

DOUBT = 0.5  # unseen links, so that one link with the same person is no perfect match
REGULARS = 200  # of each companion, among whom candidates are sought
SHORTLIST = 10  # candidates of each entity that are scored in full
RIVALRY = 0.5  # how much of each side's best other match is taken off a pair's score


class Company(NamedTuple):
    """Each entity's companions, the most frequent first."""

    starts: Array
    companions: Array
    roots: Array  # the square root of the links with each, where a link is shared among its other members
    norms: Array


class Aliases:
    def __init__(self, evidence: Evidence) -> None:
        from scipy import sparse  # slow to import

        self.evidence, self._crowded, links = evidence, evidence.crowded(), evidence.telling()
        shape = len(links.types), evidence.entity_count
        parts = np.repeat((links.sizes - 1.0) ** -0.5, links.sizes).astype(np.float32)
        members = sparse.csr_array((parts, links.members, links.starts), shape)
        counts = members.T.tocsr() @ members
        entities = np.repeat(np.arange(shape[1], dtype=np.int32), np.diff(counts.indptr))
        counts.data[entities == counts.indices] = 0
        order = np.lexsort((-counts.data, entities))
        self._company = Company(
            counts.indptr.astype(np.int64), counts.indices[order].astype(np.int32),
            np.sqrt(counts.data[order]), np.sqrt(np.bincount(entities, counts.data, shape[1]) + DOUBT),
        )  # fmt: skip
        self._partners = np.zeros((shape[1], SHORTLIST), np.int32)
        self._cosines = np.zeros((shape[1], SHORTLIST))
        scratch = np.zeros(shape[1]), np.zeros(shape[1]), np.zeros(shape[1], np.int32)
        _shortlist(self._company, self._crowded, self._partners, self._cosines, *scratch)
        order = np.argsort(-self._cosines, axis=1, kind="stable")
        self._partners = np.take_along_axis(self._partners, order, 1)
        self._cosines = np.take_along_axis(self._cosines, order, 1)

    def by_company(self, top: int, of: str | None) -> list[Alias]:
        """The cosine of the roots of their co-link counts, less a share of their best other matches."""
        a, slots = np.nonzero(self._cosines)
        b, cosines = self._partners[a, slots], self._cosines[a, slots]
        a, b = np.minimum(a, b), np.maximum(a, b)
        _, chosen = np.unique(a << 32 | b, return_index=True)
        if of is not None:
            chosen = chosen[(np.stack([a, b])[:, chosen] == self.evidence.number_of(of)).any(axis=0)]
        a, b = a[chosen], b[chosen]
        scores = cosines[chosen] - RIVALRY * (self._rival(a, b) + self._rival(b, a)) / 2
        best = np.argsort(-scores, kind="stable")[:top]
        pairs = zip(self.evidence.names_of(a[best]), self.evidence.names_of(b[best]), strict=True)
        return [
            Alias(min(pair), max(pair), score)
            for pair, score in zip(pairs, scores[best].tolist(), strict=True)
        ]

    def by_group_size(self, groups: Iterable[list[str]], top: int, of: str | None) -> list[Alias]:
        """The paper's ranking: pairs in the smallest groups first. The score is one over the size."""
        if of is not None:
            self.evidence.number_of(of)

        def strangers() -> Iterator[Alias]:
            seen = set()
            for members in sorted(map(sorted, groups), key=len):
                numbers = dict(zip(members, self.evidence.numbers_of(members).tolist(), strict=True))
                for pair in combinations(members, 2):
                    if (
                        of in (None, *pair)
                        and pair not in seen
                        and not self._have_met(*(numbers[each] for each in pair))
                    ):
                        seen.add(pair)
                        yield Alias(*pair, 1 / len(members))

        return list(islice(strangers(), top))

    def explain(self, a: str, b: str) -> Reasoning:
        first, second = numbers = [self.evidence.number_of(name) for name in (a, b)]
        if first == second:
            raise BadInput(f"a pair is two entities; got {a!r} twice")
        if self._have_met(first, second):
            return Reasoning(f"{a} and {b} appear in the same link, so they are not aliases", 0.0, ())
        company = self._company
        rows = [slice(*company.starts[number : number + 2]) for number in numbers]
        of_a, of_b = (company.companions[row] for row in rows)
        shared, *places = np.intersect1d(of_a, of_b, return_indices=True)
        ours, theirs = (company.roots[row][at].tolist() for row, at in zip(rows, places, strict=True))
        reasons = [
            Reason(
                name,
                x * y / float(company.norms[numbers].prod()),
                f"{x * x:,.1f} of {a}'s links and {y * y:,.1f} of {b}'s",
            )
            for name, x, y in zip(self.evidence.names_of(shared), ours, theirs, strict=True)
        ]
        reasons.sort(key=lambda reason: (-reason.adds, reason.part))
        rivals = self._rival(np.array(numbers), np.array(numbers[::-1])).tolist()
        for name, rival in zip((a, b), rivals, strict=True):
            why = f"the best other match of {name} has a cosine of {rival:.2f}"
            reasons.append(Reason("(rival)", -RIVALRY * rival / 2, why))
        verdict = f"{a} and {b} never meet, and have {len(shared):,} companions in common"
        return Reasoning(verdict, sum(reason.adds for reason in reasons), tuple(reasons))

    def _rival(self, entities: Array, partners: Array) -> Array:
        """The cosine of each entity's best match other than its partner."""
        return self._cosines[entities, (self._partners[entities, 0] == partners).astype(np.int64)]

    def _have_met(self, a: int, b: int) -> bool:
        in_a_crowd = len(np.intersect1d(links_of(self._crowded, a), links_of(self._crowded, b))) > 0
        return in_a_crowd or b in _companions_of(self._company, a)


@view
def _companions_of(company: Company, entity: int) -> Array:
    return company.companions[company.starts[entity] : company.starts[entity + 1]]


@kernel
def _shortlist(
    company: Company, crowded: Links, partners: Array, cosines: Array, own: Array, sums: Array, touched: Array
) -> None:
    """`own` is one entity's row in full, and `sums` its products with others: minus infinity if they met."""
    for entity in range(len(partners)):
        _spread(company, crowded, entity, own, sums, True)
        for other in touched[: _gather(company, entity, sums, touched)]:
            estimate, sums[other] = sums[other] / company.norms[other], 0
            worst = cosines[entity].argmin()
            if estimate > cosines[entity, worst]:
                partners[entity, worst], cosines[entity, worst] = other, estimate
        for slot in range(SHORTLIST):
            if cosines[entity, slot]:
                other, product = partners[entity, slot], 0.0
                for at in range(company.starts[other], company.starts[other + 1]):
                    product += own[company.companions[at]] * company.roots[at]
                cosines[entity, slot] = product / (company.norms[entity] * company.norms[other])
        _spread(company, crowded, entity, own, sums, False)


@step
def _spread(company: Company, crowded: Links, entity: int, own: Array, sums: Array, filled: bool) -> None:
    for at in range(company.starts[entity], company.starts[entity + 1]):
        own[company.companions[at]] = company.roots[at] if filled else 0
        sums[company.companions[at]] = -np.inf if filled else 0
    for link in links_of(crowded, entity):
        for other in members_of(crowded, link):
            sums[other] = -np.inf if filled else 0


@step
def _gather(company: Company, entity: int, sums: Array, touched: Array) -> int:
    count = 0
    first = company.starts[entity]
    for at in range(first, min(company.starts[entity + 1], first + REGULARS)):
        start, end = company.starts[company.companions[at]], company.starts[company.companions[at] + 1]
        for theirs in range(start, min(end, start + REGULARS)):
            other, product = company.companions[theirs], company.roots[at] * company.roots[theirs]
            if product and not sums[other]:
                touched[count] = other
                count += 1
            sums[other] += product
    return count
