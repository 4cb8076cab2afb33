"""Alerts, as events stream in, on entities that are more alike than chance explains."""

from typing import TYPE_CHECKING

from asound_stream.errors import AsoundError, BadInput, BadSetting

if TYPE_CHECKING:
    from asound_stream.detector import Detector
    from asound_stream.groups.finder import GroupFinder

__all__ = ["AsoundError", "BadInput", "BadSetting", "Detector", "GroupFinder"]


def __getattr__(name: str) -> object:
    # Numba takes a third of a second to import, which `asound --help` should not pay.
    if name == "Detector":
        from asound_stream.detector import Detector

        return Detector
    if name == "GroupFinder":
        from asound_stream.groups.finder import GroupFinder

        return GroupFinder
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
