"""Everything but the events that alerts depend on."""

import re
from collections.abc import Iterable
from datetime import timedelta
from numbers import Integral
from typing import Any, Literal

import msgspec

from asound_stream.errors import BadSetting
from asound_stream.scorers import SCORERS

MODEL_VERSION = 1  # raise it whenever the same events and settings would give other alerts
SECOND = 1_000_000  # times and durations are whole microseconds
UNITS = {
    "w": 604_800 * SECOND,
    "d": 86_400 * SECOND,
    "h": 3_600 * SECOND,
    "m": 60 * SECOND,
    "s": SECOND,
    "ms": 1_000,
}
LONGEST_DURATION = 365_000 * UNITS["d"]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    scorer: str | None = None  # None leaves the choice to the first event that can be scored
    threshold: float = 0.95
    window: int | None = None
    retention: int | None = None
    namespace: str = "asound"
    ignore_affiliation: tuple[str, ...] = ()
    ignore_entity: tuple[str, ...] = ()
    similarity: float | None = None  # MixedPairs' s or the Gaussian t; None learns it
    min_shared: int = 3  # jobs, for the scorers of dated stints
    flip: bool = False
    subset: Literal["rarest", "commonest", "random"] | None = None

    def __post_init__(self) -> None:
        if self.scorer is not None and self.scorer not in SCORERS:
            raise BadSetting(f"unknown scorer {self.scorer!r}; choose from {', '.join(SCORERS)}")
        self._check_scorer_options()
        if not 0.5 <= self.threshold < 1:
            raise BadSetting(
                f"threshold is a posterior from 0.5 up to, not including, 1; got {self.threshold}"
            )
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", self.namespace):
            raise BadSetting(
                f"namespace takes up to 100 letters, digits, '_', '.' or '-'; got {self.namespace!r}"
            )

    def _check_scorer_options(self) -> None:
        scorer = self.known_scorer
        reads = scorer and SCORERS[scorer].input
        is_measure = reads == "affiliations" and scorer != "lockstep"
        has_similarity = scorer == "mixed-pairs" or reads in (None, "features")
        unused = {
            "window": self.window is not None and reads != "affiliations",
            "similarity": self.similarity is not None and not has_similarity,
            "min_shared": self.min_shared != 3 and reads not in (None, "dated stints"),
            "flip": self.flip and not is_measure,
            "subset": self.subset is not None and not is_measure,
        }
        for name in filter(unused.get, unused):
            raise BadSetting(f"{name} does not apply to {scorer or 'the default scorers'}")
        if self.window is not None and (self.flip or self.subset):
            raise BadSetting(
                "flip and subset go by how many entities hold an affiliation, so they take no window"
            )
        most = 1 if scorer == "mixed-pairs" else 1_000
        if self.similarity is not None and not 1e-6 <= self.similarity < most:
            raise BadSetting(
                f"similarity is from 0.000001 up to, not including, {most}; got {self.similarity}"
            )
        if not 1 <= self.min_shared <= 1_000:
            raise BadSetting(f"min_shared is from 1 to 1000; got {self.min_shared}")

    @property
    def known_scorer(self) -> str | None:
        """The scorer, if the settings alone decide it."""
        return self.scorer or (None if self.window is None else "lockstep")

    @property
    def alerts(self) -> bool:
        return self.scorer is None or (SCORERS[self.scorer].alerts and self.subset is None)

    @classmethod
    def parse(cls, /, **given: Any) -> "Settings":
        """Settings as people write them, such as `window="60s"`. None stands for the default."""
        for name in given.keys() - set(cls.__struct_fields__):
            raise BadSetting(f"unknown setting {name!r}; the settings are {', '.join(cls.__struct_fields__)}")
        values = {name: value for name, value in given.items() if value is not None}
        for name in values.keys() & {"window", "retention"}:
            values[name] = parse_duration(name, values[name])
        for name in values.keys() & {"ignore_affiliation", "ignore_entity"}:
            values[name] = parse_ignored(name, values[name])
        try:
            return msgspec.convert(values, cls, strict=False)
        except msgspec.ValidationError as error:
            raise BadSetting(str(error).replace("$.", "")) from None

    def described(self) -> dict[str, Any]:
        """As people write them."""
        durations = {"window": self.window, "retention": self.retention}
        written = {name: format_duration(value) for name, value in durations.items() if value is not None}
        return msgspec.structs.asdict(self) | written

    @property
    def needs_time(self) -> bool:
        return self.window is not None or self.retention is not None


def parse_ignored(name: str, value: Any) -> list[str]:
    """One id or several, as sorted text."""
    ids = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
    for each in ids:
        if not isinstance(each, str | Integral) or isinstance(each, bool):
            raise BadSetting(f"{name} takes ids, which are text or whole numbers; got {each!r}")
    return sorted(set(map(str, ids)))


def parse_duration(name: str, value: str | float | timedelta) -> int:
    """Microseconds in "90s", "1.5h", a timedelta, or a bare number of seconds."""
    text = f"{value.total_seconds():f}" if isinstance(value, timedelta) else str(value)
    match = re.fullmatch(rf"\s*(\d{{1,20}}(?:\.\d+)?)\s*({'|'.join(UNITS)})?\s*", text)
    if not match:
        raise BadSetting(f"{name} is a number and a unit ({', '.join(UNITS)}), such as 60s; got {text!r}")
    duration = round(float(match[1]) * UNITS[match[2] or "s"])
    if duration > LONGEST_DURATION:
        raise BadSetting(f"{name} is at most {format_duration(LONGEST_DURATION)}; got {text!r}")
    return duration


def format_duration(duration: int) -> str:
    """Text that `parse_duration` reads back, in the largest unit that leaves a whole number."""
    for unit, size in UNITS.items():
        if duration and duration % size == 0:
            return f"{duration // size}{unit}"
    return f"{duration / SECOND:.6f}s" if duration else "0s"
