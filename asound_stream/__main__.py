"""`python -m asound_stream`."""

from asound_stream.cli import main

main()
