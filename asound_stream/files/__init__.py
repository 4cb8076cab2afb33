"""Reads events from files and pipes, and writes results."""

from asound_stream.events.layout import Layout
from asound_stream.files.output import Output, write
from asound_stream.files.reading import read

__all__ = ["Layout", "Output", "read", "write"]
