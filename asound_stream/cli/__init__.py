"""The `asound` command. Commands import what they need as they run, so that `--help` is quick."""

import atexit
import gc

import click

from asound_stream.cli import (
    audit,
    demo,
    generate,
    groups,
    queries,
    replay,
    send,
    serve,
    stored,
    subscriptions,
    worker,
)
from asound_stream.errors import AsoundError


class Commands(click.Group):
    def invoke(self, context: click.Context) -> object:
        try:
            return super().invoke(context)
        except AsoundError as error:
            raise click.ClickException(str(error)) from None
        except KeyboardInterrupt:
            context.exit(130)  # as a shell reports it, and without click's "Aborted!"


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="asound-stream")
def main() -> None:
    """Find entities that are more alike than chance explains, as their events stream in."""
    # Numba and fetches make a great many objects, which are slow to search for cycles, at exit too.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


for command in (
    demo.demo,
    generate.generate,
    replay.replay,
    queries.pairs,
    queries.explain,
    queries.rings,
    queries.forecast,
    groups.groups,
    groups.aliases,
    worker.worker,
    send.send,
    stored.alerts,
    stored.status,
    subscriptions.subscriptions,
    audit.audit,
    serve.serve,
):
    main.add_command(command)
