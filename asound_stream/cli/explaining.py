"""An explanation as prose with a table, as a row for each part, or as one JSON object."""

from typing import Any

import click
from msgspec.structs import asdict

from asound_stream.explanation import Comparison, Events, Explanation, Part
from asound_stream.files import write
from asound_stream.files.output import printable

EVENT_COLUMNS = [f"{field}_{end}" for end in "ab" for field in Events.__struct_fields__]


def show(explanation: Explanation, format: str) -> None:
    if format == "table":
        _tell(explanation)
    elif format == "jsonl":
        write([asdict(explanation)], Explanation.__struct_fields__, format)
    else:
        rows = (asdict(explanation) | asdict(part) | _event_cells(part) for part in explanation.parts)
        write(
            rows, ["a", "b", "score", "part", "adds", "affiliation", "crowd", "why", *EVENT_COLUMNS], format
        )


def _event_cells(part: Part) -> dict[str, Any]:
    sides = {"a": part.events_a, "b": part.events_b}
    return {
        f"{field}_{end}": value
        for end, events in sides.items()
        if events
        for field, value in asdict(events).items()
    }


def _tell(explanation: Explanation) -> None:
    a, b = printable(explanation.a), printable(explanation.b)
    click.echo(f"{a} and {b}: {explanation.verdict}.")
    summary = f"They have {explanation.shared:,} in common. Their score is {explanation.score:.4g}."
    if (posterior := explanation.posterior) is not None:
        shown = "over 0.9999" if posterior > 0.9999 else f"{posterior:.4g}"
        summary += f" The posterior of a tie is {shown}."
    click.echo(summary + "\n")
    columns = ["adds", "for", "why", f"events of {a}", f"events of {b}"]
    rows: list[tuple[Any, ...]] = [
        (
            part.adds,
            part.affiliation or f"({part.part})",
            part.why,
            _pointer(part.events_a),
            _pointer(part.events_b),
        )
        for part in explanation.parts
    ]
    rows.append((explanation.score, "(score)", "the sum"))
    write((dict(zip(columns, row, strict=False)) for row in rows), columns, "table")
    if explanation.comparisons:
        click.echo(
            f"\nTheir closeness is {explanation.closeness:.2f}; 0 is no evidence, and about 1 is a copy."
        )
    for comparison in explanation.comparisons:
        click.echo(_comparison(comparison))


def _pointer(events: Events | None) -> str:
    if events is None:
        return ""
    last = f" to #{events.last_sequence}" if events.last_sequence != events.first_sequence else ""
    when = f" {events.first_time:%Y-%m-%d %H:%M:%S}" if events.first_time else ""
    return f"#{events.first_sequence}{last}{when}"


def _comparison(comparison: Comparison) -> str:
    share = comparison.share_as_close
    stints = "1 stint" if comparison.degree == 1 else f"{comparison.degree:,} stints"
    how_many = f"{share:.0%}" if share >= 0.05 else f"1 in {1 / max(share, 1e-4):,.0f}"
    return (
        f"For entities as active as {printable(comparison.entity)} ({stints}) "
        f"the usual best match is {comparison.usual_closeness:.2f}, "
        f"and an estimated {how_many}{' or fewer' if share < 1e-4 else ''} come this close by chance."
    )
