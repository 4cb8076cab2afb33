"""How often alerts and posteriors are right, in generated worlds with tastes, bursts and known ties."""

from itertools import pairwise

import numpy as np

from asound_stream import Detector, worlds

SIZE, SEEDS = 100_000, range(100, 110)
EDGES = [0.1, 0.5, 0.8, 0.95, 0.99, 1]


def run(window, seed, tied):
    (events, rings), detector = worlds.social(SIZE, seed, tied=tied), Detector(window=window)
    alerts = detector.learn_events(events) + detector.checkpoint()
    return detector, rings, {(alert.a, alert.b) for alert in alerts}


def measure(window):
    fired = true = caught = hidden = idle = 0
    posteriors, truths = [], []
    for seed in SEEDS:
        detector, rings, pairs = run(window, seed, 0.02)
        ties = worlds.ties_among(pairs, rings)
        fired, true = fired + len(pairs), true + len(ties)
        caught, hidden = caught + len({name for tie in ties for name in tie}), hidden + sum(map(len, rings))
        ranked = detector.pairs(2000)
        assert ranked[-1].posterior < EDGES[0]
        posteriors += [pair.posterior for pair in ranked]
        truths += [bool(worlds.ties_among([(pair.a, pair.b)], rings)) for pair in ranked]
        idle += len(run(window, seed, 0)[2])
    counts, hits = (
        np.histogram(posteriors, EDGES, weights=each)[0] for each in (None, np.array(truths, int))
    )
    shares = [(true, fired), (caught, hidden), *zip(hits, counts, strict=True)]
    return [*(f"{part / whole:.0%} of {whole:,}" for part, whole in shares), f"{idle / len(SEEDS):.1f}"]


def main():
    bands = [
        f"Pairs that are tied, at a closing posterior of {low} to {high}" for low, high in pairwise(EDGES)
    ]
    labels = [
        "Pairs that ever fired and are tied",
        "Ring members caught",
        *bands,
        "Pairs that fire in a world with no ties",
    ]
    print("| | `--window 60s` | No window |\n|---|---|---|")
    for row in zip(labels, measure("60s"), measure(None), strict=True):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
