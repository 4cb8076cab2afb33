"""The sections of `python -m benchmarks` that need no server."""

from benchmarks.speed.logs import saved

__all__ = ["saved"]
