"""Tables 1 and 2 of Kubica et al. (2002), and the default search against the paper's hill climbing.

python benchmarks/tubeworlds.py [--worlds 50] [--seed 1]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from asound_stream.groups.climbing import climb
from asound_stream.groups.demographics import Demographics
from asound_stream.groups.links import Links
from asound_stream.groups.model import NEVER, Activity, Assumptions, Rates
from asound_stream.groups.search import Search, Solution
from asound_stream.index.jit import Array

PEOPLE, GROUPS, LINKS, BLOCKS = 100, 4, 1_000, 4
NOISE = 0.2  # the paper's own rates are not legible in our copy
KINDS = {
    "both": Assumptions(True, True),
    "innocent links": Assumptions(True, False),
    "innocent members": Assumptions(False, True),
    "neither": Assumptions(False, False),
}


class World(NamedTuple):
    groups: list[Array]
    people: Demographics
    links: Links
    rates: Rates

    def log_likelihood(self, groups: list[Array]) -> float:
        """Equation 1 under the rates that made the links."""
        solution = Solution(groups, self.rates, Activity.even(PEOPLE))
        return solution.fit(self.links, self.people, seed=0).log_likelihood()

    def paired_error(self, groups: list[Array]) -> int:
        """Over all pairs, the difference between the two charts in how many groups hold both."""
        charts = [
            np.array([np.isin(range(PEOPLE), each) for each in chart], int) for chart in (self.groups, groups)
        ]
        true, found = (chart.reshape(-1, PEOPLE).T @ chart.reshape(-1, PEOPLE) for chart in charts)
        return int(np.triu(abs(true - found), 1).sum())


def tubeworld(seed: list[int], pi: float, pr: float) -> World:
    """People are points in a square, and a group is a parallelogram that crosses it."""
    random = np.random.default_rng(seed)
    places, groups = random.random((PEOPLE, 2)), list[Array]()
    while len(groups) < GROUPS:
        along, across = random.permutation(places.T)
        start, end = random.random(2)
        members = np.flatnonzero(abs(across - start - (end - start) * along) < random.uniform(0.05, 0.2))
        groups += [members] if len(members) >= 2 else []
    blocks = (places * BLOCKS).astype(int).astype(str)
    people = Demographics.of(PEOPLE, {person: {"x": x, "y": y} for person, (x, y) in enumerate(blocks)})
    sizes, members = random.integers(2, 6, LINKS).clip(max=max(map(len, groups))), []
    for size in sizes:
        if random.random() < pi:
            members += [*random.choice(PEOPLE, size, replace=False)]
            continue
        group = groups[random.choice([each for each in range(GROUPS) if len(groups[each]) >= size])]
        strangers = random.binomial(size, pr)
        members += [*random.choice(group, size - strangers, replace=False)]
        members += [*random.choice(np.delete(np.arange(PEOPLE), group), strangers, replace=False)]
    links = Links.of(sizes, np.array(members), np.zeros(LINKS), np.ones(LINKS), PEOPLE)
    return World(groups, people, links, Rates(np.array([max(pi, NEVER)]), np.array([max(pr, NEVER)])))


def search(world: World, assumptions: Assumptions, count: int | None = GROUPS) -> list[Array]:
    links = world.links.merged().links
    return Search(links, world.people, count, np.random.default_rng(0), assumptions).run([]).groups


def timed(fit: Callable[[], list[Array]]) -> tuple[list[Array], float]:
    began = time.process_time()
    return fit(), time.process_time() - began


def climb_for(world: World, seconds: float) -> tuple[list[Array], float]:
    """The baseline is told the true rates, and gets at least the time. Shorter trial runs are not counted."""
    iterations = 1_000
    while True:
        random = np.random.default_rng(0)
        groups, taken = timed(
            partial(climb, world.links, world.people, world.rates, GROUPS, iterations, random)
        )
        if taken >= seconds:
            return groups, taken
        iterations = int(1.1 * iterations * seconds / taken)


def show(title: str, columns: list[str], rows: dict[str, Array], digits: int = 1) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:,.{digits}f}' for value in row)} |", flush=True)


def tables(seeds: list[list[int]]) -> None:
    errors = {name: np.zeros((2, len(KINDS))) for name in KINDS}
    for name, (innocent_links, innocent_members) in KINDS.items():
        for seed in seeds:
            world = tubeworld(seed, NOISE * innocent_links, NOISE * innocent_members)
            for column, assumptions in enumerate(KINDS.values()):
                found = search(world, assumptions)
                lost = world.log_likelihood(found) - world.log_likelihood(world.groups)
                errors[name][:, column] += np.array([lost, world.paired_error(found)]) / len(seeds)
    for place, title in enumerate(("Table 1, log-likelihood error", "Table 2, paired error")):
        show(f"{title}: world \\ learner", list(KINDS), {name: rows[place] for name, rows in errors.items()})


def against_climbing(seeds: list[list[int]]) -> None:
    rows = {}
    for noise in (0.0, 0.1, 0.2, 0.3, 0.4, 0.5):
        figures = []
        for seed in seeds:
            world = tubeworld(seed, noise, noise)
            found, seconds = timed(partial(search, world, Assumptions()))
            climbed, taken = climb_for(world, seconds)
            chosen = 100 * (len(search(world, Assumptions(), None)) == GROUPS)
            figures.append([*map(world.paired_error, (found, climbed)), 1000 * seconds, 1000 * taken, chosen])
        rows[str(noise)] = np.mean(figures, axis=0)
    show("pi = pr", ["search", "hill climbing", "search, ms", "climbing, ms", "% choosing 4 groups"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    worlds = [[options.seed, number] for number in range(options.worlds)]
    first = tubeworld(worlds[0], NOISE, NOISE)
    search(first, Assumptions()), climb_for(first, 0)  # so that compiling is not timed
    against_climbing(worlds)
    tables(worlds)
