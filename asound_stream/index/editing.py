"""How rows change the index."""

from asound_stream.index.jit import Array, Record, kernel, step, wide
from asound_stream.index.lists import insert, items_of, remove
from asound_stream.index.stints import (
    DATED,
    END_OF_TIME,
    FOR_EVER,
    MEASURED,
    OPEN,
    Index,
    count_present,
    degree_of,
    departed_by,
    is_at,
    is_open,
    rank_of,
    reach_of,
    seek,
)


@step
def apply(index: Index, rows: Array, first: int) -> tuple[int, bool]:
    """Apply the event that begins at row `first`. Returns where the next begins, and False for a repeat."""
    if index.layout == MEASURED:
        return _replace_record(index, rows, first)
    return first + 1, _add(index, rows[first])


@kernel
def apply_all(index: Index, rows: Array) -> int:
    """Apply rows without scoring, and count the repeats. A new stint's `crowd` is the one on arrival."""
    done = repeats = 0
    while done < len(rows):
        row = rows[done]
        done, changed = apply(index, rows, done)
        if changed:
            stint = items_of(index.histories, row.entity)[seek(index, row.entity, row.affiliation, row.start)]
            stint.crowd = stint.crowd or count_present(index, stint)
        repeats += not changed
    return repeats


@kernel
def erase(index: Index, entity: int) -> None:
    for position in range(degree_of(index, entity) - 1, -1, -1):
        _withdraw(index, entity, position)


@step
def _add(index: Index, row: Record) -> bool:
    """Start, extend, bridge or close stints."""
    entity, position = wide(row.entity), seek(index, row.entity, row.affiliation, row.start)
    start, last, first_sequence, crowd, absorbed = row.start, row.last, row.first_sequence, 0, 0
    while is_at(index, row.entity, position, row.affiliation, row.last):
        stint = items_of(index.histories, entity)[position]
        closes = index.layout == DATED and stint.last == OPEN + row.start and not is_open(row.last)
        if not closes and _covers(index, stint, row):
            if index.window == FOR_EVER and row.last > stint.last:  # retention goes by the last sighting
                stint.last, stint.last_sequence = row.last, row.last_sequence
            return False
        start, last = min(start, stint.start), last if closes else max(last, stint.last)
        first_sequence, crowd = min(first_sequence, stint.first_sequence), stint.crowd
        _withdraw(index, entity, position)
        absorbed += 1

    stint = insert(index.histories, entity, position)
    stint.affiliation, stint.start, stint.last, stint.crowd = row.affiliation, start, last, crowd
    stint.first_sequence, stint.last_sequence = first_sequence, row.last_sequence
    _enrol(index, entity, stint)
    index.totals[0].merges += absorbed > 1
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
            _enrol(index, entity, stint)
        done += 1
    for position in range(degree_of(index, entity) - 1, -1, -1):
        if items_of(index.histories, entity)[position].last_sequence != sequence:
            _withdraw(index, entity, position)
            changed = True
    return done, changed


@step
def _enrol(index: Index, entity: int, stint: Record) -> None:
    """Count a stint that has just entered the entity's history."""
    affiliation = wide(stint.affiliation)
    if index.window != FOR_EVER:
        insert(
            index.departures, affiliation, departed_by(index, affiliation, stint.last + 1)
        ).last = stint.last
    if index.layout != MEASURED:
        member = insert(index.members, affiliation, _after(index, stint))
        member.start, member.last, member.entity = stint.start, stint.last, entity
    index.totals[0].stints += 1
    index.totals[0].entities += degree_of(index, entity) == 1
    _stir(index, stint)


@step
def _withdraw(index: Index, entity: int, position: int) -> None:
    stint = items_of(index.histories, entity)[position]
    affiliation = wide(stint.affiliation)
    if index.window != FOR_EVER:
        remove(index.departures, affiliation, departed_by(index, affiliation, stint.last + 1) - 1)
    if index.layout != MEASURED:
        place = _after(index, stint) - 1
        while items_of(index.members, affiliation)[place].entity != entity:
            place -= 1
        remove(index.members, affiliation, place)
    _stir(index, stint)
    remove(index.histories, entity, position)
    index.totals[0].stints -= 1
    index.totals[0].entities -= degree_of(index, entity) == 0


@step
def _after(index: Index, stint: Record) -> int:
    """The place among the affiliation's members after all that sort level with this stint."""
    members = items_of(index.members, stint.affiliation)
    if index.window == FOR_EVER:
        return len(members)
    return rank_of(index, members, reach_of(index, stint), stint.start + 1)


@step
def _stir(index: Index, stint: Record) -> None:
    index.totals[0].counted = False
    if index.window != FOR_EVER:
        index.stirred[stint.affiliation] = max(index.stirred[stint.affiliation], END_OF_TIME - stint.start)
