"""Generated logs with known ties, for the demo, the tests and the benchmarks.

Each takes a size and a seed, and returns checked events and the sets of entities that are truly tied.
"""

from asound_stream.worlds.gatherings import meetings
from asound_stream.worlds.markov import careers
from asound_stream.worlds.pairs import gaussian, mixed_pairs
from asound_stream.worlds.shopping import catalog
from asound_stream.worlds.social_media import social
from asound_stream.worlds.tubes import tubeworld
from asound_stream.worlds.world import ties_among

__all__ = ["careers", "catalog", "gaussian", "meetings", "mixed_pairs", "social", "ties_among", "tubeworld"]
