"""Commands that read what the service has stored."""

import time
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from asound_stream.alerts import Alert, alert_order
from asound_stream.cli.connections import database_options
from asound_stream.cli.options import NAME, format_option

if TYPE_CHECKING:
    from asound_stream.store.database import Database


@click.command()
@database_options
@click.option("--follow", is_flag=True, help="Keep printing alerts as they are stored.")
@click.option("--of", type=NAME, metavar="ENTITY", help="Only this entity's alerts.")
@format_option
def alerts(database: "Database", follow: bool, of: str | None, format: str) -> None:
    """List the service's alerts."""
    from asound_stream.files import Output

    output = Output(Alert.__struct_fields__, format)
    read = [0] * database.layout().shards
    while True:
        found = []
        for shard in range(len(read)):
            while page := database.alerts_after(shard, read[shard]):
                found += [each.alert for each in page if of in (None, each.alert.a, each.alert.b)]
                read[shard] = page[-1].number
        output.write(map(asdict, sorted(found, key=alert_order)))
        if not follow:
            return
        time.sleep(0.2)


@click.command()
@database_options
@format_option
def status(database: "Database", format: str) -> None:
    """Show where the service stands.

    Each shard takes every event, so the counts of events are those of the shard that is furthest behind.
    """
    from asound_stream.files import write

    row = database.status()
    write([row], list(row), format)
