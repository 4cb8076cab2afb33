"""`asound generate`."""

import inspect
import sys
from typing import TextIO

import click

from asound_stream.cli.options import keep_pandas_out_of_arrow

MODELS = ("social", "catalog", "mixed-pairs", "careers", "gaussian", "tubeworld", "meetings")
ROWS_AT_ONCE = 65_536


@click.command()
@click.argument("model", type=click.Choice(MODELS))
@click.option(
    "--size",
    type=click.IntRange(10),
    default=20_000,
    metavar="N",
    help="About how many events or links; 20,000 by default.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="Each seed gives its own log.")
@click.option(
    "--tied", type=click.FloatRange(0, 1), help="The share of entities with a tie; 0.02 by default."
)
@click.option(
    "--similarity",
    type=click.FloatRange(0, 1),
    help="The s of mixed-pairs (0.7 by default) or the t of gaussian (0.02).",
)
@click.option(
    "--truth",
    type=click.File("w", encoding="utf-8", lazy=False),
    help="Write the tied entities to this CSV file, as group,entity.",
)
def generate(model: str, size: int, seed: int, truth: TextIO | None, **options: float | None) -> None:
    """Write a log with known ties to standard output, as JSON Lines.

    \b
      social       accounts share posts, and rings copy a leader
      catalog      users pick items by taste, with no times, and rings copy a leader
      mixed-pairs  affiliations, of which one of a pair copies a share from the other
      careers      dated stints, with tribes and with offices that are bought whole
      gaussian     records of 8 features, some in close pairs
      tubeworld    links and attributes of 100 people in 4 overlapping groups
      meetings     links from 30 overlapping groups, in a population that grows with the size

    \b
      asound generate careers --truth tribes.csv > careers.jsonl
    """
    keep_pandas_out_of_arrow()
    from asound_stream import worlds
    from asound_stream.events import to_json_lines

    world = getattr(worlds, model.replace("-", "_"))
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - inspect.signature(world).parameters.keys():
        raise click.UsageError(f"--{name} does not apply to {model}.")
    events, groups = world(size, seed, **given)
    if truth:
        truth.write("group,entity\n")
        truth.writelines(f"{at},{entity}\n" for at, group in enumerate(groups, 1) for entity in sorted(group))
    for start in range(0, len(events), ROWS_AT_ONCE):
        sys.stdout.buffer.write(b"\n".join(to_json_lines(events.slice(start, ROWS_AT_ONCE))) + b"\n")
    sys.stdout.flush()
