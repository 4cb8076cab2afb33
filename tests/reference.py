"""A slow, obvious detector that rescores every touched pair from scratch after each event.

It shares with the product only the Gumbel fit, which has tests of its own.
"""

import math
from collections import defaultdict
from functools import cache
from itertools import combinations

import numpy as np

from asound_stream.scoring.calibration import Calibration, calibrate

RATES = (0.2, 0.35, 0.5, 0.7, 0.9)


def digest(name):
    value = 0xCBF29CE484222325
    for byte in name.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31


def overlap(one, other):
    return one[0] <= other[1] and other[0] <= one[1]


class Reference:
    """Times and the window are in seconds. Alerts are (sequence, a, b, state, log odds)."""

    def __init__(self, window=None, threshold=0.95):
        self.window, self.bar = window, math.log(threshold / (1 - threshold))
        self.histories = defaultdict(dict)  # entity -> affiliation -> intervals in order
        self.members = defaultdict(dict)  # the same, the other way round
        self.calibration, self.firing, self.alerts = Calibration(), set(), []
        self.sequence, self.due, self.repeated, self.stints = 0, 256, 0, 0
        self.crowd, self.own = cache(self._crowd), cache(self._own)

    def learn(self, event):
        place = ("link", event["link"]) if "link" in event else ("affiliation", event["affiliation"])
        for entity in event.get("entities") or [event["entity"]]:
            self.sequence += 1
            self._learn(entity, place, event.get("time"))
            if self.sequence == self.due:
                self.checkpoint()

    def _learn(self, entity, place, time):
        span = (-math.inf, math.inf) if self.window is None else (time, time + self.window)
        before = self.histories[entity].get(place, [])
        joined = [span, *(each for each in before if overlap(each, span))]
        merged = (min(start for start, _ in joined), max(end for _, end in joined))
        after = sorted([merged, *(each for each in before if not overlap(each, span))])
        if after == before:
            self.repeated += 1
            return
        self.histories[entity][place] = self.members[place][entity] = after
        self.stints += len(after) - len(before)
        self.crowd.cache_clear()
        self.own.cache_clear()
        for other, stints in self.members[place].items():
            if other != entity and any(overlap(each, span) for each in stints):
                self._review(*sorted((entity, other)), resolve=False)

    def checkpoint(self):
        sample = sorted((name for name in self.histories if self.degree(name) >= 2), key=digest)
        numbers = {name: number for number, name in enumerate(self.histories)}
        best = [self._best_match(name) for name in sample]
        self.calibration = calibrate(
            np.array([numbers[name] for name in sample], int),
            np.array([numbers[partner] for partner, _ in best], int),
            np.array([self.degree(name) for name in sample], int),
            np.array([closeness for _, closeness in best]),
        )
        for a, b in {pair for members in self.members.values() for pair in combinations(sorted(members), 2)}:
            self._review(a, b, resolve=True)
        self.due = self.sequence + max(256, self.stints // 4)

    def _review(self, a, b, resolve):
        log_odds = self.log_odds(a, b)
        if (a, b) not in self.firing and log_odds >= self.bar:
            self.firing.add((a, b))
            self.alerts.append((self.sequence, a, b, "firing", log_odds))
        elif (a, b) in self.firing and resolve and log_odds < self.bar - math.log(19):
            self.firing.remove((a, b))
            self.alerts.append((self.sequence, a, b, "resolved", log_odds))

    def _best_match(self, name):
        others = {other for place in self.histories[name] for other in self.members[place]} - {name}
        steps = {other: int(self.closeness(name, other) * 1000) for other in sorted(others, key=digest)}
        partner = max(steps, key=steps.get, default=None)
        return (partner, steps[partner] / 1000) if steps.get(partner) else (name, 0.0)

    def degree(self, entity):
        return sum(map(len, self.histories[entity].values()))

    def _crowd(self, place, stint):
        return sum(overlap(stint, each) for stints in self.members[place].values() for each in stints)

    def matches(self, a, b):
        """The crowd of each shared stint, and when the sharing began."""
        for place, ours in self.histories[a].items():
            theirs = list(self.histories[b].get(place, []))
            for stint in ours:
                if match := next((each for each in theirs if overlap(each, stint)), None):
                    theirs.remove(match)
                    yield max(self.crowd(place, stint), self.crowd(place, match)), max(stint[0], match[0])

    def fit(self, crowds, fewest, most):
        return max(
            fewest * math.log(1 - s)
            + sum(math.log1p(s / (1 - s) * self.stints / (most * max(crowd, 2))) for crowd in crowds)
            for s in RATES
        )

    def ratio(self, a, b):
        matches = list(self.matches(a, b))
        ratio = self.fit([crowd for crowd, _ in matches], *sorted(map(self.degree, (a, b)))) - math.log(5)
        began = [time for _, time in matches]
        if self.window is not None and began and max(began) - min(began) <= self.window:
            return min(ratio, 0)
        return ratio

    def _own(self, entity):
        crowds = [
            self.crowd(place, each) for place, stints in self.histories[entity].items() for each in stints
        ]
        return max(self.fit(crowds, len(crowds), len(crowds)), 0)

    def closeness(self, a, b, ratio=None):
        share = (self.ratio(a, b) if ratio is None else ratio) / (math.sqrt(self.own(a) * self.own(b)) + 20)
        return -math.log(1 - min(max(share, 0), 0.999))

    def log_odds(self, a, b):
        ratio, fit = self.ratio(a, b), self.calibration
        x, degrees = self.closeness(a, b, ratio), [self.degree(a), self.degree(b)]
        z = (x - np.interp(degrees, fit.degrees, fit.locations)) / np.interp(degrees, fit.degrees, fit.scales)
        price = 1 + max(math.log(len(self.histories) / 5_000), 0)
        return math.log(0.02) + min(
            ratio - math.log(len(self.histories)), max((z[0] + z[1]) / 2 - price, 8.6 * x)
        )
