"""Entities that keep the same company and never appear in the same link (the paper's "Detecting aliases")."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from asound_stream.errors import BadInput
from asound_stream.groups.evidence import Evidence
from asound_stream.groups.links import Links, links_of, members_of, offsets
from asound_stream.groups.results import Alias, Reason, Reasoning
from asound_stream.index.jit import Array, kernel, step, view, wide
from asound_stream.index.machine import prefetch
from asound_stream.index.threads import share_out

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

    @classmethod
    def of(cls, links: Links) -> "Company":
        from scipy import sparse  # slow to import

        parts = np.repeat(((links.sizes - 1.0) ** -0.5).astype(np.float32), links.sizes)
        members = sparse.csr_array(
            (parts, links.members, links.starts), (len(links.types), links.entity_count)
        )
        appearances, runs = members.T.tocsr(), {}

        def count(some: slice, _turn: int) -> None:
            counts = appearances[some] @ members
            sizes = np.diff(counts.indptr)
            rows = np.repeat(np.arange(len(sizes)), sizes)
            counts.data[rows + some.start == counts.indices] = 0
            # The bits of a float that is not negative are in the order of its value.
            order = np.argsort((rows << 32) - counts.data.view(np.int32), kind="stable")
            norms = np.sqrt(np.bincount(rows, counts.data, len(sizes)) + DOUBT)
            runs[some.start] = (
                sizes,
                counts.indices[order].astype(np.uint32),
                np.sqrt(counts.data[order]),
                norms,
            )

        share_out(len(parts), links.entity_count, count)
        sizes, *rest = map(np.concatenate, zip(*(runs[first] for first in sorted(runs)), strict=True))
        return cls(offsets(sizes), *rest)


class Aliases:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self._crowded, everyone = evidence, evidence.crowded(), evidence.entity_count
        self._company = company = Company.of(evidence.telling())
        self._partners = np.zeros((everyone, SHORTLIST), np.int32)
        self._cosines = np.zeros((everyone, SHORTLIST))

        def shortlist(some: slice, _turn: int) -> None:
            scratch = np.zeros(everyone), np.zeros(everyone)
            _shortlist(
                company, self._crowded, some.start, self._partners[some], self._cosines[some], *scratch
            )

        share_out(len(company.companions), everyone, shortlist)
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


@view
def _regulars_of(company: Company, entity: int) -> Array:
    first = company.starts[entity]
    return company.companions[first : min(company.starts[entity + 1], first + REGULARS)]


@kernel
def _shortlist(
    company: Company, crowded: Links, first: int, partners: Array, cosines: Array, own: Array, sums: Array
) -> None:
    """`own` is one entity's row in full, and `sums` its products with others: minus infinity if they met."""
    for row in range(len(partners)):
        entity = first + row
        _spread(company, crowded, entity, own, sums, True)
        _add_products(company, entity, sums)
        _keep_best(company, entity, sums, partners[row], cosines[row])
        for other in partners[row]:
            _send_for(company, other)
        for slot in range(SHORTLIST):
            if cosines[row, slot]:
                other, product = partners[row, slot], 0.0
                for at in range(company.starts[other], company.starts[other + 1]):
                    product += own[company.companions[at]] * company.roots[at]
                cosines[row, slot] = product / (company.norms[entity] * company.norms[other])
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
def _add_products(company: Company, entity: int, sums: Array) -> None:
    regulars = _regulars_of(company, entity)
    for companion in regulars:
        _send_for(company, companion)
    for place, companion in enumerate(regulars):
        ours, theirs = (
            company.roots[company.starts[entity] + place],
            company.roots[company.starts[companion] :],
        )
        for at, other in enumerate(_regulars_of(company, companion)):
            sums[other] += ours * theirs[at]


@step
def _keep_best(company: Company, entity: int, sums: Array, partners: Array, estimates: Array) -> None:
    """Clears the products. To walk the same lists again is quicker than to note who is in them."""
    worst, bar = 0, 0.0
    for companion in _regulars_of(company, entity):
        for other in _regulars_of(company, companion):
            estimate, sums[other] = sums[other] / company.norms[other], min(sums[other], 0.0)
            if estimate > bar:
                partners[worst], estimates[worst] = other, estimate
                worst = wide(estimates.argmin())
                bar = estimates[worst]


@step
def _send_for(company: Company, entity: int) -> None:
    prefetch(company.companions, company.starts[entity])
    prefetch(company.roots, company.starts[entity])
