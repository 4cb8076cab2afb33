"""Alerts, as events stream in, on entities that are more alike than chance explains."""

from typing import TYPE_CHECKING

from asound_stream.errors import AsoundError, BadInput, BadSetting

if TYPE_CHECKING:
    from asound_stream.detector import Detector

__all__ = ["AsoundError", "BadInput", "BadSetting", "Detector"]


def __getattr__(name: str) -> object:
    # Numba takes a third of a second to import, which `asound --help` should not pay.
    if name == "Detector":
        from asound_stream.detector import Detector

        return Detector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
