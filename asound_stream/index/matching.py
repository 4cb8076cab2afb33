"""The stints that two entities share."""

import numpy as np

from asound_stream.index.crowds import crowd_of
from asound_stream.index.jit import Array, step
from asound_stream.index.lists import items_of
from asound_stream.index.stints import Index, degree_of, is_at, seek

# Where the two stints stand in their histories, the larger of their crowds, the later of their starts and
# of their first events, and what a scorer says that the match adds.
MATCH = np.dtype(
    [
        *[(name, "i4") for name in ("affiliation", "position_a", "position_b", "crowd")],
        *[("start", "i8"), ("sequence", "i8"), ("weight", "f8")],
    ]
)


@step
def match_stints(index: Index, a: int, b: int, matches: Array) -> int:
    """Pair off overlapping stints one to one, earliest first, and return how many matches there are."""
    swapped = degree_of(index, a) > degree_of(index, b)
    fewer, more = (b, a) if swapped else (a, b)
    ours, theirs = items_of(index.histories, fewer), items_of(index.histories, more)
    count = position = 0
    for i in range(len(ours)):
        stint = ours[i]
        position = max(position, seek(index, more, stint.affiliation, stint.start))
        if is_at(index, more, position, stint.affiliation, stint.last):
            match, other = matches[count], theirs[position]
            match.affiliation, match.crowd = (
                stint.affiliation,
                max(crowd_of(index, stint), crowd_of(index, other)),
            )
            match.position_a, match.position_b = (position, i) if swapped else (i, position)
            match.start, match.sequence = (
                max(stint.start, other.start),
                max(stint.first_sequence, other.first_sequence),
            )
            count += 1
            position += 1
    return count
