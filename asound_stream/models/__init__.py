"""The scorers. Section and equation numbers are those of Friedland (2016)."""

from asound_stream.scorers import SCORERS
from asound_stream.scoring.family import Family


def family_of(scorer: str) -> type[Family]:
    """Imported on demand, since each takes time and most runs need one."""
    if SCORERS[scorer].input == "features":
        from asound_stream.models.features import FeatureFamily

        return FeatureFamily
    if SCORERS[scorer].input == "dated stints":
        from asound_stream.models.careers import CareerFamily

        return CareerFamily
    if scorer == "lockstep":
        from asound_stream.models.lockstep import LockstepFamily

        return LockstepFamily
    from asound_stream.models.mixed_pairs import MixedPairsFamily
    from asound_stream.models.vectors import VectorFamily

    return MixedPairsFamily if scorer == "mixed-pairs" else VectorFamily
