"""How readily each entity is drawn into a link. The paper has all alike, which real people seldom are.

Left so, a quiet member would seem an outsider, and a busy outsider a member.
"""

import numpy as np

from asound_stream.groups.links import Links
from asound_stream.groups.ownership import Fit
from asound_stream.index.jit import Array

UNEVEN = 0.03  # members' activity varies by more than about a sixth of its mean
PRIOR_LINKS = 2


def activities_of(links: Links) -> Array:
    """By each entity's weight of links. Their mean is 1."""
    degrees = links.degrees(links.weights)
    return (degrees + PRIOR_LINKS) / (degrees.mean() + PRIOR_LINKS)


def unevenness(fit: Fit) -> float:
    """The squared coefficient of variation of members' links, beyond what their groups and chance explain."""
    links, sizes, (entities, groups) = fit.links, fit.chart.sizes, fit.chart.pairs()
    if not len(entities):
        return 0.0
    degrees = links.degrees(links.weights)
    # Only those in a single group, whose links need not be shared out.
    single = fit.chart.counts[entities] == 1
    degrees, groups = degrees[entities[single]], groups[single]
    counts = np.bincount(groups, minlength=len(sizes))
    means = (np.bincount(groups, degrees, len(sizes)) / counts.clip(1))[groups]
    excess = ((degrees - means) ** 2 - means) / means.clip(1) ** 2
    return float(excess.mean() - excess.std() / np.sqrt(len(excess))) if len(excess) else 0.0
