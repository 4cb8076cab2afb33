import logging
import os
import re
from typing import TYPE_CHECKING

import click

from asound_stream.cli.connections import kafka_options, option, required_redis_option
from asound_stream.cli.options import keep_pandas_out_of_arrow, settings_options
from asound_stream.errors import AsoundError, BadSetting
from asound_stream.settings import Settings

if TYPE_CHECKING:
    from asound_stream.store.broker import Kafka

ROLES = ("ingest", "score", "notify")


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,3})/(\d{1,3})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError(f"give K/S with K from 0 to S - 1, such as 0/2 and 1/2; got {text!r}")
    return int(match[1]), int(match[2])


def parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"give PORT or HOST:PORT; got {text!r}")
    return host.strip("[]") or "127.0.0.1", int(port)


@click.command()
@kafka_options
@required_redis_option
@settings_options
@option("--role", type=click.Choice(ROLES), help="Only ingest events, score them, or notify subscribers.")
@option("--shard", type=parse_shard, default="0/1", metavar="K/S", help="Score part K of S, from 0.")
@option(
    "--metrics",
    type=parse_address,
    metavar="[HOST:]PORT",
    help="Serve /metrics, /healthz and /readyz, on loopback unless a host is given.",
)
@option("--allow-journal-expiry", is_flag=True, help="Accept a journal topic with a limited retention.")
def worker(
    kafka: "Kafka",
    redis_url: str,
    settings: Settings,
    role: str | None,
    shard: tuple[int, int],
    metrics: tuple[str, int] | None,
    allow_journal_expiry: bool,
) -> None:
    """Run the service: events from Kafka, state in Redis, alerts to Kafka and to subscribers.

    It is safe to stop at any moment. A second worker with the same --shard stands by. Starting one
    with a new threshold, ignore list or retention changes them for the whole namespace.
    """
    if not settings.alerts:
        what = "--subset" if settings.subset else f"the scorer {settings.scorer}"
        raise BadSetting(f"{what} only ranks pairs, and raises no alerts; use it with `asound pairs`")
    keep_pandas_out_of_arrow()
    import asyncio

    from asound_agents.logs import log_json_lines
    from asound_agents.worker import Worker

    from asound_stream.store.database import Database

    database = Database(redis_url, settings.namespace)
    service = Worker(
        kafka, database, settings, (role,) if role else ROLES, shard, metrics, allow_journal_expiry
    )
    log_json_lines()
    failed = True
    try:
        asyncio.new_event_loop().run_until_complete(service.run())
        failed = False
    except Exception as error:
        logging.getLogger(__name__).critical(str(error), exc_info=not isinstance(error, AsoundError))
    os._exit(failed)  # without waiting for threads that are scoring, or are stuck on a dead server
