"""Which scorers there are, and what each reads."""

from typing import Literal, NamedTuple

Input = Literal["affiliations", "dated stints", "features"]  # links count as affiliations


class Scorer(NamedTuple):
    input: Input
    alerts: bool  # only a likelihood ratio gives a posterior; the rest rank


def _family(input: Input, alerting: str, ranking: str) -> dict[str, Scorer]:
    return {name: Scorer(input, name in alerting.split()) for name in f"{alerting} {ranking}".split()}


SCORERS = {
    **_family(
        "affiliations",
        "lockstep mixed-pairs",
        "weighted-correlation shared-weight-11 shared-weight-1100 cosine-idf cosine jaccard pearson "
        "adamic-adar newman shared-size hamming",
    ),
    **_family("dated stints", "career prob prob-timebins prob-notime", "jobs years"),
    **_family("features", "gaussian gaussian-robust", "distance rarity distance-ratio"),
}
DEFAULT_SCORERS: dict[Input, str] = {
    "affiliations": "lockstep",
    "dated stints": "career",
    "features": "gaussian",
}
