"""What a query is about: some files, or a live service."""

import functools
from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import click
from click.core import ParameterSource
from msgspec.structs import replace

from asound_stream.cli.connections import redis_option
from asound_stream.cli.options import Command, file_options, given_settings, settings_options
from asound_stream.errors import BadSetting
from asound_stream.settings import Settings

if TYPE_CHECKING:
    from asound_stream.cli.streaming import Run
    from asound_stream.detector import Detector
    from asound_stream.files import Layout


class Source(NamedTuple):
    files: tuple[str, ...]
    redis_url: str | None
    settings: Settings
    layout: "Layout"
    skip_bad_rows: bool

    def detector(self) -> "Detector":
        """A detector that has read the files, or the one that Redis holds."""
        from asound_stream.detector import Detector

        if self.files:
            self.feed(detector := Detector(self.settings))
            return detector
        from asound_stream.store import load_detector

        self.refuse_narrowing()
        detector = load_detector(str(self.redis_url), self.settings.namespace)
        self.refuse_other_settings(replace(detector.settings, scorer=detector.progress.scorer))
        return detector

    def run(self, learner: Any) -> "Run":
        """For a detector or a group finder."""
        from asound_stream.cli.streaming import Run

        return Run(learner, self.files, self.layout, self.skip_bad_rows)

    def feed(self, learner: Any) -> None:
        """Read the files to their end, for a query that has no use for the alerts on the way."""
        run = self.run(learner)
        deque(run.alerts(), maxlen=0)
        run.summarise()

    def refuse_narrowing(self) -> None:
        if self.layout.narrows_time:
            raise BadSetting(
                "--since and --until narrow a file; for a service as it once stood, use `asound audit`"
            )

    def refuse_other_settings(self, running: Settings) -> None:
        for name in given_settings():
            if getattr(self.settings, name) != getattr(running, name):
                raise BadSetting(
                    f"the service runs with another {name}; leave it out, or try it with `asound audit`"
                )


def source_options(command: Command) -> Command:
    """Passes `source`."""

    @functools.wraps(command)
    def with_source(
        files: tuple[str, ...], redis_url: str | None, settings: Settings, layout: "Layout",
        skip_bad_rows: bool, **options: Any,
    ) -> Any:  # fmt: skip
        from asound_stream.cli.streaming import compile_notice

        flagged = click.get_current_context().get_parameter_source("redis_url") == ParameterSource.COMMANDLINE
        if flagged if files else not redis_url:
            raise click.UsageError("Name either some files or --redis URL.")
        with compile_notice():
            return command(source=Source(files, redis_url, settings, layout, skip_bad_rows), **options)

    return click.argument("files", nargs=-1)(redis_option(settings_options(file_options(with_source))))
