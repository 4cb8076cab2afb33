"""Figures 3.1, 3.3, 4.5 and 4.6 of Friedland (2016), and the tables of docs/papers.md.

pip install -e '.[bench]'
python benchmarks/figures.py
"""

import math
from pathlib import Path

import numba
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from asound_stream.index.jit import Array
from asound_stream.models.forecast import entropy, predicted_auc
from asound_stream.models.gaussian import formula_of
from asound_stream.models.measures import MEASURES, normalise, weigh
from asound_stream.worlds.pairs import draw_points, draw_vectors

FOLDER = Path(__file__).parents[1] / "docs" / "figures"
TURN = 1 / math.sqrt(2)
NUMERIC = {
    "gaussian": "LR",
    "gaussian-robust": "P(d|ε) / P(m|φ)",
    "distance-ratio": "LR[d]",
    "distance": "d",
    "rarity": "m",
}
GROUPS = {  # section 4.5
    "1": ["mixed-pairs", "weighted-correlation", "shared-weight-1100", "cosine-idf"],
    "2": ["pearson", "jaccard", "cosine"],
    "3": ["shared-weight-11", "adamic-adar", "newman"],
    "4": ["shared-size", "hamming"],
}
MEANS = {"D": 0.02, "A": 0.05, "E": 0.1, "F": 0.2, "B": 0.25, "C": 0.5}  # A to C uniform, D to F exponential
S = 0.2

Curves = dict[str, Array]


@numba.njit
def auc(scores: Array, pairs: Array) -> float:
    """From the upper triangle of all pairs' scores. Scores that differ only by rounding are tied."""
    n, wins = len(scores), 0.0
    for first, second in pairs:
        true = scores[first, second]
        for a in range(n):
            for b in range(a + 1, n):
                wins += (true > scores[a, b] + 1e-9) + (true > scores[a, b] - 1e-9)
    r = len(pairs)
    return (wins - r * r) / 2 / (r * (n * (n - 1) / 2 - r))  # less the true pairs' wins among themselves


def gaussian_aucs(rng: np.random.Generator, t: float, guesses: list[float]) -> Array:
    """Section 3.4.1: 100 trials of 200 points in a plane, with about 4 pairs. By guess and scorer."""
    trials = []
    while len(trials) < 100:
        points, pairs = draw_points(rng, 2, 200, 4 / 200, t)
        if len(pairs):
            m2, d2 = (((points[:, None] + sign * points) / 2) ** 2 for sign in (1, -1))
            formulas = [formula_of(scorer, np.full(2, guess)) for guess in guesses for scorer in NUMERIC]
            trials.append([auc(m2 @ np.full(2, f.rarity) - d2 @ f.distances, pairs) for f in formulas])
    return np.mean(trials, axis=0).reshape(len(guesses), -1)


@numba.njit
def normalised(form: int, sums: Array, k: int) -> Array:
    scores = np.empty_like(sums)
    for a in range(len(sums)):
        for b in range(a, len(sums)):
            scale, shift = normalise(form, sums[a, b], sums[a, a], sums[b, b], k)
            scores[a, b] = scores[b, a] = scale * sums[a, b] + shift
    return scores


def affiliation_aucs(rng: np.random.Generator, p: Array) -> list[float]:
    """Section 4.6: 400 trials of 75 items with 5 pairs, flipped, and scored with the true p and s."""
    trials = [draw_vectors(rng, p, 75, 5, S) for _ in range(400)]
    aucs, k = [], np.count_nonzero((p > 0) & (p < 1))
    for name, measure in MEASURES.items():
        both, one, neither = weigh(name, p, 75, S, flip=True)
        total = 0.0
        for vectors, pairs in trials:
            held = vectors.astype(float)
            alone = held @ (one - neither)
            sums = neither.sum() + alone[:, None] + alone + held * (both - 2 * one + neither) @ held.T
            total += auc(normalised(measure.form, sums, k), pairs)
        aucs.append(total / len(trials))
    return aucs


def frequencies(rng: np.random.Generator) -> list[tuple[str, Array]]:
    """The 69 settings of section 4.6.1, in order of predicted AUC."""
    settings = [(f"{p / 10}", np.full(100, p / 10)) for p in range(1, 10)]
    for label, mean in list(MEANS.items()) * 10:
        p = rng.uniform(0, 2 * mean, 100) if label in "ABC" else rng.exponential(mean, 100).clip(max=1)
        settings.append((label, p))
    return sorted(settings, key=lambda setting: predicted_auc(setting[1], S))


def axes_for(title: str, x_label: str) -> Axes:
    axes = Figure((8.5, 4.4), layout="constrained").subplots()
    axes.set(title=title, xlabel=x_label, ylabel="AUC")
    axes.grid(alpha=0.25)
    return axes


def save(axes: Axes, name: str) -> None:
    figure = axes.get_figure(root=True)
    figure.legend(loc="outside right upper", frameon=False, fontsize=9)
    figure.savefig(FOLDER / f"{name}.png", dpi=90)


def show(title: str, columns: list[str], rows: Curves) -> None:
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row)} |")


def plot_gaussian(name: str, title: str, x_label: str, xs: list[float], aucs: Array) -> None:
    axes = axes_for(title, x_label)
    for (scorer, label), curve, style in zip(
        NUMERIC.items(), aucs.T, ["-", "--", "-.", ":", "-"], strict=True
    ):
        axes.plot(xs, curve, style, marker=".", label=f"{scorer}: {label}")
    axes.axvline(TURN, color="grey", linewidth=0.8, label="1/√2")
    save(axes, name)
    shown = [at for at, x in enumerate(xs) if x in (0.02, 0.1, 0.3, 0.5, TURN, 1, 2)]
    show(x_label, [f"{xs[at]:.2f}" for at in shown], dict(zip(NUMERIC, aucs[shown].T, strict=True)))


def chapter_3(rng: np.random.Generator) -> None:
    ts = [0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.66, TURN, 0.75, 0.8, 0.9, 1, 1.25, 1.5, 2]
    aucs = np.concatenate([gaussian_aucs(rng, t, [t]) for t in ts])
    plot_gaussian("figure-3-1", "Figure 3.1: t is known", "t", ts, aucs)
    guessed = gaussian_aucs(rng, 0.3, ts)
    plot_gaussian("figure-3-3", "Figure 3.3: t is 0.3, and is guessed", "guessed t", ts, guessed)


def chapter_4(rng: np.random.Generator) -> None:
    labels, settings = zip(*frequencies(rng), strict=True)
    curves = dict(zip(MEASURES, np.transpose([affiliation_aucs(rng, p) for p in settings]), strict=True))
    predicted = np.array([predicted_auc(p, S) for p in settings])
    entropies = [entropy(p) for p in settings]

    def by_setting(title: str) -> Axes:
        axes = axes_for(title, "setting of φ, in order of predicted AUC (a digit is a constant p, in tenths)")
        axes.set_xticks(range(len(labels)), [label[-1] for label in labels], fontsize=6)
        axes.grid(False, axis="x")
        return axes

    axes = by_setting("Figure 4.5: predicted and measured AUC of MixedPairs")
    axes.plot(predicted, color="magenta", label="predicted")
    axes.plot(curves["mixed-pairs"], ".-", color="black", linewidth=0.8, label="measured")
    right = axes.twinx()
    right.plot(entropies, color="red", linewidth=0.8, label="entropy")
    right.set_ylabel("entropy, in bits")
    save(axes, "figure-4-5")

    axes = by_setting("Figure 4.6: the twelve measures")
    for (group, names), colour in zip(GROUPS.items(), ["C0", "C2", "C1", "C3"], strict=True):
        for name, style in zip(names, ["-", "--", "-.", ":"], strict=False):
            axes.plot(curves[name], style, color=colour, linewidth=1, label=f"{group}: {name}")
    save(axes, "figure-4-6")

    columns, curves["predicted"] = [*MEANS, "0.5"], predicted
    names = {"predicted": "predicted"} | {
        f"{group}: {name}": name for group in GROUPS for name in GROUPS[group]
    }
    rows = {row: [curves[name][np.equal(labels, c)].mean() for c in columns] for row, name in names.items()}
    show("Mean AUC", columns, rows)
    errors = predicted - curves["mixed-pairs"]
    print(
        f"\nPredicted less measured: mean {errors.mean():.4f}, mean size {abs(errors).mean():.4f}, ", end=""
    )
    print(f"largest {abs(errors).max():.4f} (setting {labels[abs(errors).argmax()]}).")
    print(
        f"Correlation of entropy and measured AUC: {np.corrcoef(entropies, curves['mixed-pairs'])[0, 1]:.3f}"
    )
    first, second, third = (np.mean([curves[name] for name in GROUPS[group]], axis=0) for group in "123")
    ordered = (first > second) & (second > third)
    print(
        "Settings with group 1 > 2 > 3:",
        {label: int(ordered[np.equal(labels, label)].sum()) for label in MEANS},
    )


if __name__ == "__main__":
    threadpool_limits(1)  # on matrices this small, threads only wait for each other
    FOLDER.mkdir(exist_ok=True)
    chapter_3(np.random.default_rng(3))
    chapter_4(np.random.default_rng(4))
