"""How rows change the index."""

from asound_stream.index.crowds import LATEST, departed_by, expect_head, place_of
from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.lists import append, insert, items_of, remove
from asound_stream.index.machine import prefetch
from asound_stream.index.stints import (
    DATED,
    END_OF_TIME,
    FOR_EVER,
    MEASURED,
    OPEN,
    Index,
    degree_of,
    is_at,
    is_open,
    seek,
    size_of,
)

AHEAD = 8  # rows; about as long as memory takes to answer


@step
def apply(index: Index, rows: Array, first: int) -> tuple[int, bool]:
    """Apply the event that begins at row `first`. Returns where the next begins, and False for a repeat."""
    expect(index, rows[min(first + AHEAD, len(rows) - 1)], rows[min(first + 2 * AHEAD, len(rows) - 1)])
    if index.layout == MEASURED:
        return _replace_record(index, rows, first)
    return first + 1, _add(index, rows[first])


@kernel
def apply_all(index: Index, rows: Array) -> int:
    """Apply rows without scoring, and count the repeats."""
    done = repeats = 0
    while done < len(rows):
        done, changed = apply(index, rows, done)
        repeats += not changed
    return repeats


@kernel
def erase(index: Index, entity: int) -> None:
    for position in range(degree_of(index, entity) - 1, -1, -1):
        withdraw(index, entity, position)


@step
def expect(index: Index, soon: Record, later: Record) -> None:
    """Prefetch where the lists of a later row are, and the lists themselves for a row that comes soon."""
    prefetch(index.histories.heads, later.entity)
    expect_head(index, later.affiliation)
    head = index.histories.heads[soon.entity]
    for back in range(min(head.length + 1, 16)):
        prefetch(index.histories.pool, head.first + head.length - back * (1 + head.length // 16))
    if index.window == FOR_EVER:
        head = index.members.heads[soon.affiliation]
        prefetch(index.members.pool, head.first + head.length)
        return
    prefetch(index.departures.heads, later.affiliation)
    prefetch(index.stirred, later.affiliation)
    head = index.tenures.heads[soon.affiliation]
    for place in (0, head.length // 2, head.length - 1, head.length + 1):
        prefetch(index.tenures.pool, head.first + place)
    head = index.departures.heads[soon.affiliation]
    for back in (0, 8):
        prefetch(index.departures.pool, head.first + head.length - back)


@step
def _add(index: Index, row: Record) -> bool:
    """Start, extend, bridge or close stints."""
    entity, position = wide(row.entity), seek(index, row.entity, row.affiliation, row.start)
    start, last, first_sequence, crowd, absorbed = row.start, row.last, row.first_sequence, 0, 0
    closed = False
    while is_at(index, row.entity, position, row.affiliation, row.last):
        stint = items_of(index.histories, entity)[position]
        closes = index.layout == DATED and stint.last == OPEN + row.start and not is_open(row.last)
        if not closes and _covers(index, stint, row):
            if index.window == FOR_EVER and row.last > stint.last:  # retention goes by the last sighting
                stint.last, stint.last_sequence = row.last, row.last_sequence
            return False
        start, last = min(start, stint.start), last if closes else max(last, stint.last)
        first_sequence, crowd = min(first_sequence, stint.first_sequence), stint.crowd
        withdraw(index, entity, position)
        absorbed, closed = absorbed + 1, closed or closes

    stint = insert(index.histories, entity, position)
    stint.affiliation, stint.start, stint.last, stint.crowd = row.affiliation, start, last, crowd
    stint.first_sequence, stint.last_sequence = first_sequence, row.last_sequence
    enrol(index, entity, stint)
    index.totals[0].shrinkings += absorbed > 1 or closed
    return True


@step
def _covers(index: Index, stint: Record, row: Record) -> bool:
    if index.window == FOR_EVER or (index.layout == DATED and is_open(row.last) and row.start == stint.start):
        return True  # an opening that comes again must not undo the close
    return stint.start <= row.start and row.last <= stint.last


@step
def _replace_record(index: Index, rows: Array, first: int) -> tuple[int, bool]:
    """A record has a row for each feature, and replaces the whole of the entity's last record."""
    entity, sequence, done, changed = wide(rows[first].entity), rows[first].last_sequence, first, False
    while done < len(rows) and rows[done].last_sequence == sequence:
        row = rows[done]
        position = seek(index, row.entity, row.affiliation, row.start)
        is_new = not is_at(index, row.entity, position, row.affiliation, row.last)
        stint = (
            insert(index.histories, entity, position)
            if is_new
            else items_of(index.histories, entity)[position]
        )
        if is_new or stint.start != row.start:
            stint.affiliation, stint.crowd, stint.start = row.affiliation, 0, row.start
            stint.first_sequence, changed = row.first_sequence, True
        stint.last, stint.last_sequence = row.last, sequence
        if is_new:
            enrol(index, entity, stint)
        done += 1
    for position in range(degree_of(index, entity) - 1, -1, -1):
        if items_of(index.histories, entity)[position].last_sequence != sequence:
            withdraw(index, entity, position)
            changed = True
    return done, changed


@step
def enrol(index: Index, entity: int, stint: Record) -> None:
    """Count a stint that has just entered the entity's history."""
    affiliation = wide(stint.affiliation)
    if index.window != FOR_EVER:
        insert(
            index.departures, affiliation, departed_by(index, affiliation, stint.last, wide(LATEST))
        ).last = stint.last
        stint.place = place_of(index, stint)
        tenure = insert(index.tenures, affiliation, wide(stint.place))
        tenure.start, tenure.last, tenure.entity = stint.start, stint.last, entity
    elif index.layout != MEASURED:
        append(index.members, affiliation, entity)
    index.totals[0].stints += 1
    index.totals[0].entities += degree_of(index, entity) == 1
    _stir(index, stint)


@step
def withdraw(index: Index, entity: int, position: int) -> None:
    stint = items_of(index.histories, entity)[position]
    affiliation = wide(stint.affiliation)
    if index.window != FOR_EVER:
        remove(index.departures, affiliation, departed_by(index, affiliation, stint.last, wide(LATEST)) - 1)
        place = place_of(index, stint) - 1
        while items_of(index.tenures, affiliation)[place].entity != entity:
            place -= 1
        remove(index.tenures, affiliation, place)
    elif index.layout != MEASURED:
        place = size_of(index, affiliation) - 1
        while items_of(index.members, affiliation)[place] != entity:
            place -= 1
        remove(index.members, affiliation, place)
    _stir(index, stint)
    remove(index.histories, entity, position)
    index.totals[0].stints -= 1
    index.totals[0].entities -= degree_of(index, entity) == 0


@step
def _stir(index: Index, stint: Record) -> None:
    index.totals[0].counted = False
    if index.window != FOR_EVER:
        index.stirred[stint.affiliation] = max(index.stirred[stint.affiliation], END_OF_TIME - stint.start)
