"""Tables 1 and 2 of Kubica et al. (2002), and the default search against the paper's hill climbing.

python benchmarks/tubeworlds.py [--worlds 50] [--seed 1] [--noise 0.1 0.2 ...]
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
from asound_stream.groups.model import NEVER, Assumptions, Rates
from asound_stream.groups.posterior import sample
from asound_stream.groups.search import Search, Solution
from asound_stream.index.jit import Array
from asound_stream.worlds.tubes import GROUPS, NOISE, PEOPLE, draw_tubes

LINKS = 1_000
TABLE_PATIENCE = 3  # a quarter of the default, since the tables take 800 fits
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
        solution = Solution(groups, self.rates, np.ones(PEOPLE))
        return solution.fit(self.links, self.people, seed=0).log_likelihood()

    def paired_error(self, groups: list[Array]) -> int:
        """Over all pairs, the difference between the two charts in how many groups hold both."""
        charts = [
            np.array([np.isin(range(PEOPLE), each) for each in chart], int) for chart in (self.groups, groups)
        ]
        true, found = (chart.reshape(-1, PEOPLE).T @ chart.reshape(-1, PEOPLE) for chart in charts)
        return int(np.triu(abs(true - found), 1).sum())


def tubeworld(seed: list[int], pi: float, pr: float) -> World:
    groups, attributes, sizes, members = draw_tubes(np.random.default_rng(seed), LINKS, pi, pr)
    people = Demographics.of(PEOPLE, dict(enumerate(attributes)))
    links = Links.of(sizes, members, np.zeros(LINKS), np.ones(LINKS), PEOPLE)
    return World(groups, people, links, Rates(np.array([max(pi, NEVER)]), np.array([max(pr, NEVER)])))


def search_of(world: World, assumptions: Assumptions) -> Search:
    return Search(world.links.merged().links, world.people, GROUPS, np.random.default_rng(0), assumptions)


def search(world: World) -> list[Array]:
    """What `asound groups` does: a search, and then the members with a probability of a half or more."""
    searcher = search_of(world, Assumptions())
    return sample(searcher, searcher.run([])).likely_groups(GROUPS)


def timed(fit: Callable[[], list[Array]]) -> tuple[list[Array], float]:
    began = time.process_time()
    return fit(), time.process_time() - began


def climb_for(world: World, seconds: float) -> tuple[list[Array], float]:
    """The baseline is told the true rates, and gets at least the time. Shorter trial runs are not counted."""
    iterations = 2_000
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
    """Of the best chart that the search finds, as in the paper."""
    errors = {name: np.zeros((2, len(KINDS))) for name in KINDS}
    for name, (innocent_links, innocent_members) in KINDS.items():
        for seed in seeds:
            world = tubeworld(seed, NOISE * innocent_links, NOISE * innocent_members)
            for column, assumptions in enumerate(KINDS.values()):
                found = search_of(world, assumptions).run([], TABLE_PATIENCE).groups
                lost = world.log_likelihood(found) - world.log_likelihood(world.groups)
                errors[name][:, column] += np.array([lost, world.paired_error(found)]) / len(seeds)
    for place, title in enumerate(("Table 1, log-likelihood error", "Table 2, paired error")):
        show(f"{title}: world \\ learner", list(KINDS), {name: rows[place] for name, rows in errors.items()})


def against_climbing(seeds: list[list[int]], noises: list[float]) -> None:
    rows = {}
    for noise in noises:
        figures = []
        for seed in seeds:
            world = tubeworld(seed, noise, noise)
            found, seconds = timed(partial(search, world))
            climbed, taken = climb_for(world, seconds)
            figures.append([*map(world.paired_error, (found, climbed)), 1000 * seconds, 1000 * taken])
        rows[str(noise)] = np.mean(figures, axis=0)
    show("pi = pr", ["search", "hill climbing", "search, ms", "climbing, ms"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--noise", type=float, nargs="+", help="compare with hill climbing at these rates")
    options = parser.parse_args()
    worlds = [[options.seed, number] for number in range(options.worlds)]
    first = tubeworld(worlds[0], NOISE, NOISE)
    search(first), climb_for(first, 0)  # so that compiling is not timed
    if options.noise:
        against_climbing(worlds, options.noise)
    else:
        tables(worlds)
