"""`asound audit`."""

from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from asound_stream.alerts import Alert
from asound_stream.cli.connections import database_options, kafka_options
from asound_stream.cli.options import NAME, format_option, keep_pandas_out_of_arrow
from asound_stream.errors import AsoundError, BadInput, BadSetting
from asound_stream.settings import Settings

if TYPE_CHECKING:
    from asound_stream.audit import Audit
    from asound_stream.store.broker import Kafka
    from asound_stream.store.database import Database


@click.command()
@kafka_options
@database_options
@click.option("--at-sequence", type=click.IntRange(1), metavar="N", help="Stop after this sequence number.")
@click.option("--at-time", metavar="TIME", help="Stop at what the journal held at this time.")
@click.option(
    "--explain", "pair", nargs=2, type=NAME, metavar="A B", help="Explain a pair as it stood at the stop."
)
@click.option(
    "--try",
    "trial",
    multiple=True,
    metavar="SETTING=VALUE",
    help="List the alerts that would change under this setting, such as threshold=0.99. Repeatable.",
)
@click.option(
    "--export",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the journal as a JSON Lines file that `asound replay` reads.",
)
@format_option
def audit(
    kafka: "Kafka",
    database: "Database",
    at_sequence: int | None,
    at_time: str | None,
    pair: tuple[str, str] | None,
    trial: tuple[str, ...],
    export: Path | None,
    format: str,
) -> None:
    """Replay the journal, and check the stored alerts against it.

    With --explain, --try or --export it does that instead. It never writes to the service.

    Exits with 0 if they agree; 1 if they differ, or the journal is incomplete or altered; 2 if the
    journal was written under another version of the model; 3 if the audit could not be done.
    """
    keep_pandas_out_of_arrow()
    import asyncio
    from contextlib import aclosing

    from asound_stream.audit import Audit, Mismatch, OtherModel, Stop
    from asound_stream.events.times import EPOCH, MICROSECOND, parse_time
    from asound_stream.store.broker import Broker
    from asound_stream.store.journal import BrokenJournal

    def task(audit: Audit) -> Coroutine:
        if export:
            return write_export(audit, export)
        if pair:
            return explain(audit, pair, parse_trial(trial), format)
        return list_changes(audit, parse_trial(trial), format) if trial else verify(audit)

    async def run() -> None:
        if export and (pair or trial):
            raise BadSetting("--export does not go with --explain or --try")
        time = parse_time(at_time)
        stop = Stop(at_sequence, None if time is None else EPOCH + time * MICROSECOND)
        async with aclosing(await Broker.open(kafka, database.namespace)) as broker:
            await task(Audit(broker, database, stop))

    try:
        asyncio.run(run())
    except AsoundError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit({Mismatch: 1, BrokenJournal: 1, OtherModel: 2}.get(type(error), 3)) from None


def parse_trial(assignments: tuple[str, ...]) -> dict[str, Any]:
    """An ignore list takes one id for each --try; an empty value stands for the default."""
    given: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        name = name.replace("-", "_")
        if not equals or name == "namespace":
            raise BadSetting(f"--try takes SETTING=VALUE, for any but the namespace; got {assignment!r}")
        if name.startswith("ignore_"):
            given[name] = given.get(name, []) + ([value] if value else [])
        else:
            given[name] = value or None
    settings = Settings.parse(**given)
    return {name: getattr(settings, name) for name in given}


async def verify(audit: "Audit") -> None:
    for shard in range(audit.layout.shards):
        replay = await audit.verify(shard)
        position = replay.reader.position
        expired = f" The {replay.expired:,} alerts before them have expired." if replay.expired else ""
        click.echo(
            f"Shard {shard}/{audit.layout.shards}: all {len(replay.alerts()) - replay.expired:,} alerts "
            f"up to sequence {replay.detector.progress.sequence:,} agree with the journal.{expired} "
            f"The hash chain over {position.offset:,} records ends in {position.chain}."
        )


async def explain(audit: "Audit", pair: tuple[str, str], trial: dict[str, Any], format: str) -> None:
    from asound_stream.cli.explaining import show

    replay = await audit.replay(trial).run(audit.broker)
    show(replay.detector.explain(*pair), format)


async def list_changes(audit: "Audit", trial: dict[str, Any], format: str) -> None:
    from asound_stream.files import write

    changes = await audit.changes(trial)
    rows = ({"change": change, **asdict(alert)} for change, alert in changes)
    write(rows, ("change", *Alert.__struct_fields__), format)
    added = sum(change == "added" for change, _ in changes)
    click.echo(f"{added:,} alerts would be added, and {len(changes) - added:,} removed.", err=True)


async def write_export(audit: "Audit", path: Path) -> None:
    try:
        with path.open("wb") as file:
            async for lines in audit.export():
                file.write(lines)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
