"""`asound pairs`, `explain` and `rings`: questions about a log or a live service."""

import functools
from collections import deque
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource
from msgspec.structs import asdict, replace

from asound_stream.alerts import Pair
from asound_stream.cli.connections import redis_option
from asound_stream.cli.options import Command, file_options, format_option, given_settings, settings_options
from asound_stream.errors import BadSetting
from asound_stream.settings import Settings

if TYPE_CHECKING:
    from asound_stream.detector import Detector
    from asound_stream.files import Layout

DEFAULT_TOP = 20


def source_options(command: Command) -> Command:
    """Passes `load`, which returns a detector that has read the files, or the one that Redis holds."""

    @functools.wraps(command)
    def with_source(
        files: tuple[str, ...], redis_url: str | None, settings: Settings, layout: "Layout",
        skip_bad_rows: bool, **options: Any,
    ) -> Any:  # fmt: skip
        from asound_stream.cli.streaming import compile_notice

        flagged = click.get_current_context().get_parameter_source("redis_url") == ParameterSource.COMMANDLINE
        if flagged if files else not redis_url:
            raise click.UsageError("Name either some files or --redis URL.")
        load = (
            functools.partial(_from_files, files, settings, layout, skip_bad_rows)
            if files
            else functools.partial(_from_redis, str(redis_url), settings, layout)
        )
        with compile_notice():
            return command(load=load, **options)

    return click.argument("files", nargs=-1)(redis_option(settings_options(file_options(with_source))))


def _from_files(
    files: tuple[str, ...], settings: Settings, layout: "Layout", skip_bad_rows: bool
) -> "Detector":
    from asound_stream.cli.streaming import Run
    from asound_stream.detector import Detector

    run = Run(Detector(settings), files, layout, skip_bad_rows)
    deque(run.alerts(), maxlen=0)
    run.summarise()
    return run.detector


def _from_redis(url: str, settings: Settings, layout: "Layout") -> "Detector":
    from asound_stream.store import load_detector

    if layout.narrows_time:
        raise BadSetting(
            "--since and --until narrow a file; for a service as it once stood, use `asound audit`"
        )
    detector = load_detector(url, settings.namespace)
    running = replace(detector.settings, scorer=detector.progress.scorer)
    for name in given_settings():
        if getattr(settings, name) != getattr(running, name):
            raise BadSetting(
                f"the service runs with another {name}; leave it out, or try it with `asound audit`"
            )
    return detector


@click.command()
@click.option("--top", type=click.IntRange(1), metavar="N", help=f"How many; {DEFAULT_TOP} by default.")
@click.option("--all", "every", is_flag=True, help="Every pair, even those that share nothing.")
@click.option("--of", metavar="ENTITY", help="Only this entity's pairs.")
@format_option
@source_options
def pairs(load: Any, top: int | None, every: bool, of: str | None, format: str) -> None:
    """List pairs as of now, the most alike first.

    \b
      asound pairs shares.csv --window 60s --top 50
      asound pairs --redis redis://localhost --of ann
    """
    from asound_stream.files import write

    if every and top:
        raise click.UsageError("Give --top or --all, not both.")
    found = load().iter_pairs(None if every else top or DEFAULT_TOP, of=of)
    write(map(asdict, found), [name for name in Pair.__struct_fields__ if name != "sequence"], format)


@click.command()
@click.option("--pair", nargs=2, required=True, metavar="A B", help="The two entities.")
@format_option
@source_options
def explain(load: Any, pair: tuple[str, str], format: str) -> None:
    """Show what two entities share, and what each item adds to their score.

    \b
      asound explain shares.csv --window 60s --pair ann bo
    """
    print_explanation(load(), *pair, format)


def print_explanation(detector: "Detector", a: str, b: str, format: str) -> None:
    from asound_stream.cli.explaining import show

    show(detector.explain(a, b), format)


@click.command()
@click.option("--of", metavar="ENTITY", help="Only this entity's ring.")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Connect the N most alike pairs, firing or not."
)
@format_option
@source_options
def rings(load: Any, of: str | None, top: int | None, format: str) -> None:
    """List the groups of entities that firing pairs connect, the largest first.

    \b
      asound rings shares.csv --window 60s
    """
    from asound_stream.files import write

    rows = (
        {"ring": ring.ring, "entity": entity, "size": len(ring.entities), "pairs": ring.pairs}
        for ring in load().rings(of=of, top=top)
        for entity in ring.entities
    )
    write(rows, ["ring", "entity", "size", "pairs"], format)
