from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from asound_stream.cli.connections import kafka_options
from asound_stream.cli.options import file_options, settings_options
from asound_stream.settings import Settings

if TYPE_CHECKING:
    from asound_stream.files import Layout
    from asound_stream.store.broker import Kafka

MESSAGE_BYTES = 400_000


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@kafka_options
@file_options
@settings_options
def send(
    files: tuple[str, ...], kafka: "Kafka", layout: "Layout", skip_bad_rows: bool, settings: Settings
) -> None:
    """Publish logs to the events topic.

    They go to one partition, so that the service takes them in the files' order.
    """
    import asyncio
    from contextlib import aclosing

    from asound_stream.events import to_json_lines
    from asound_stream.files import read
    from asound_stream.files.output import printable
    from asound_stream.store.broker import Broker

    sent = rejected = 0

    async def publish() -> None:
        nonlocal sent, rejected
        async with aclosing(await Broker.open(kafka, settings.namespace, idempotent=True)) as broker:
            await broker.prepare_topics("events")
            for batch in read(files, settings, layout, skip_bad_rows=skip_bad_rows):
                for reject in batch.rejects:
                    click.echo(f"Skipped {printable(str(reject))}", err=True)
                if batch.settings:
                    click.echo("Skipped a settings line: the service has those of its workers.", err=True)
                rejected += len(batch.rejects) + batch.blank
                for lines in messages(to_json_lines(batch.events)):
                    await broker.publish("events", [(None, b"\n".join(lines))], 0)
                    sent += len(lines)

    try:
        asyncio.run(publish())
    finally:
        click.echo(f"Sent {sent:,} events to {settings.namespace}.events; {rejected:,} rejected.", err=True)


def messages(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    message: list[bytes] = []
    size = 0
    for line in lines:
        message.append(line)
        size += len(line) + 1
        if size >= MESSAGE_BYTES:
            yield message
            message, size = [], 0
    if message:
        yield message
