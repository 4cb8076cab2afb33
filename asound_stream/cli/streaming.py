"""Feeds files to a detector, and tells the user on standard error how it is going."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import pyarrow as pa
from msgspec.structs import asdict
from numba.core import event

from asound_stream.alerts import Alert
from asound_stream.cli.options import given_settings
from asound_stream.detector import Detector
from asound_stream.errors import BadInput
from asound_stream.events import EVENTS
from asound_stream.files import Layout, read
from asound_stream.files.output import printable
from asound_stream.index.threads import ahead_of_time
from asound_stream.settings import Settings

BATCHES_AHEAD = 32  # of about a megabyte each


def note(text: str) -> None:
    click.echo(printable(text), file=sys.stderr)


class Run:
    """One pass over some files, as one stream. A group finder may stand in for the detector."""

    def __init__(self, detector: Detector, paths: Sequence[str], layout: Layout, skip_bad_rows: bool) -> None:
        self.detector, self.paths, self.layout, self.skip_bad_rows = detector, paths, layout, skip_bad_rows
        self.rejected = self.blank = 0

    def alerts(self) -> Iterator[list[Alert]]:
        """Alerts as they are raised, those of the closing checkpoint included."""
        detector, waiting = self.detector, EVENTS.empty_table()
        live = not all(Path(path).is_file() for path in self.paths)
        with compile_notice(), progress_bar(shown=not live) as progress:
            batches = read(
                self.paths,
                detector.settings,
                self.layout,
                skip_bad_rows=self.skip_bad_rows,
                progress=progress,
            )
            try:
                for batch in batches if live else ahead_of_time(batches, BATCHES_AHEAD):
                    for reject in batch.rejects:
                        note(f"Skipped {reject}")
                    self.rejected += len(batch.rejects) + batch.blank
                    self.blank += batch.blank
                    waiting = pa.concat_tables([waiting, batch.events])
                    # A file can wait for the batch size that is quickest; a pipe cannot.
                    while len(waiting) >= (1 if live else detector.until_checkpoint):
                        size = detector.until_checkpoint
                        yield detector.learn_events(waiting[:size])
                        waiting = waiting[size:]
                    if batch.settings:
                        yield detector.learn_events(waiting) + self._retune(batch.settings)
                        waiting = waiting.slice(0, 0)
            except BadInput:
                yield detector.learn_events(waiting)
                raise
            yield detector.finish(waiting)

    def _retune(self, settings: Settings) -> list[Alert]:
        """What the user gave outranks a file's own settings."""
        current = self.detector.settings
        settings = Settings(**asdict(settings) | {name: getattr(current, name) for name in given_settings()})
        return [] if settings == current else self.detector.retune(settings)

    def summarise(self) -> None:
        progress = self.detector.progress
        ignored = f" ({progress.ignored:,} on an ignore list)" if progress.ignored else ""
        blank = f" ({self.blank:,} blank)" if self.blank else ""
        total = progress.applied + progress.repeated + self.rejected
        note(
            f"{total:,} read: {progress.applied:,} applied{ignored}, "
            f"{progress.repeated:,} repeated, {self.rejected:,} rejected{blank}."
        )


class _FirstCompile(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not _FirstCompile.announced:
            _FirstCompile.announced = True
            note("Compiling for this machine, which later runs will not need to do...")

    def on_end(self, _: Any) -> None:
        pass


def compile_notice() -> Any:
    return event.install_listener("numba:compile", _FirstCompile())


@contextmanager
def progress_bar(*, shown: bool) -> Iterator[Callable[[int, int | None], None] | None]:
    if not (shown and sys.stderr.isatty()):
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Results on the same terminal scroll above the bar; results that go elsewhere are left alone.
    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
