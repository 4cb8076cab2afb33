"""`asound serve`."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import click
from msgspec.structs import replace

from asound_stream.cli.connections import option
from asound_stream.cli.sources import Source, source_options

if TYPE_CHECKING:
    from asound_stream.web.view import View

POLL = 1  # second
Shown = TypeVar("Shown", bound="View")

listen_option = option(
    "--listen",
    metavar="[HOST:]PORT",
    default="8642",
    help="Where to serve; 127.0.0.1:8642 by default. Beyond loopback it needs ASOUND_TOKEN.",
)


@click.command()
@listen_option
@option(
    "--trust-destinations",
    is_flag=True,
    help="Let subscriptions made through the API reach private addresses, and use any Apprise service.",
)
@source_options
def serve(source: Source, listen: str, trust_destinations: bool) -> None:
    """Serve the web console and the HTTP API, over a log or a live service.

    \b
      asound serve shares.csv --window 60s
      asound serve --redis redis://localhost
    """
    if source.files:
        _serve_files(source, listen)
    else:
        _serve_live(source, listen, trust_destinations)


@contextmanager
def console(listen: str, open_view: Callable[[], Shown]) -> Iterator[Shown]:
    """Serves while the caller feeds the view, and then until the process is stopped."""
    from asound_stream.cli.streaming import note
    from asound_stream.web import server

    # A container's first process ignores SIGTERM by default. There is nothing to save.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    token = os.environ.get(server.TOKEN)
    with (
        server.listen(listen, token) as listener,
        server.serving(view := open_view(), listener, token) as url,
    ):
        note(f"The console is at {url} and the API's document at {url}/api/openapi.json. Ctrl-C stops it.")
        yield view
        while True:
            time.sleep(POLL)


def _serve_files(source: Source, listen: str) -> None:
    from asound_stream.web.replayed import Replayed

    with console(listen, lambda: Replayed(", ".join(source.files), source.settings)) as view:
        run = source.run(view)
        for _ in run.alerts():
            view.rejected = run.rejected
        view.complete = True
        run.summarise()


def _serve_live(source: Source, listen: str, trust_destinations: bool) -> None:
    from asound_stream.store.database import Database
    from asound_stream.web.live import Live

    def connect() -> Live:
        source.refuse_narrowing()
        database = Database(str(source.redis_url), source.settings.namespace)
        view = Live(database, trusts_destinations=trust_destinations)
        with view.detector() as detector:
            source.refuse_other_settings(replace(detector.settings, scorer=detector.progress.scorer))
        return view

    with console(listen, connect) as view:
        while True:
            time.sleep(POLL)
            view.catch_up()
