"""`asound replay`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from asound_stream.alerts import Alert
from asound_stream.cli.options import file_options, format_option, settings_options
from asound_stream.cli.subscriptions import secret_option
from asound_stream.errors import BadSetting
from asound_stream.scorers import SCORERS
from asound_stream.settings import Settings

if TYPE_CHECKING:
    from asound_stream.delivery.direct import DirectNotifier
    from asound_stream.detector import Detector
    from asound_stream.files import Layout
    from asound_stream.web.report import Report


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--notify", metavar="URL", help="Tell a webhook, or one of Apprise's services, of each ring.")
@secret_option
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write one page with the inputs' hashes, the settings, the rings and every alert.",
)
@format_option
@settings_options
@file_options
def replay(
    files: tuple[str, ...],
    notify: str | None,
    secret: str | None,
    report_path: Path | None,
    format: str,
    settings: Settings,
    layout: "Layout",
    skip_bad_rows: bool,
) -> None:
    """Stream a log through the detector and print its alerts. Needs no server.

    FILES are CSV, TSV, Parquet or JSON Lines, gzipped or not, read in order as one stream. With - it
    reads standard input, and prints each alert as soon as its line arrives.

    \b
      asound replay purchases.csv
      asound replay shares.csv --window 60s --entity account --affiliation url
      tail -f events.jsonl | asound replay - --window 60s
    """
    from asound_stream.cli.streaming import Run, note
    from asound_stream.detector import Detector
    from asound_stream.files import Output

    if not settings.alerts:
        raise BadSetting("these settings only rank pairs, and raise no alerts; use `asound pairs`")
    notifier = None if notify is None else direct_notifier(notify, secret, settings.namespace)
    report = report_path and start_report(report_path, files)
    detector, output, raised = Detector(settings), Output(Alert.__struct_fields__, format), 0
    run = Run(detector, files, layout, skip_bad_rows)
    for alerts in run.alerts():
        if alerts:
            output.write(map(asdict, alerts))
            raised += len(alerts)
            if report:
                report.alerts += alerts
            if notifier:
                notifier.add(alerts)
    output.write([])
    run.summarise()
    if report:
        report.write(detector, run.rejected, layout)
    if raised:
        firing = len(detector.firing)
        note(f"{raised:,} alerts; {firing:,} pairs among {detector.entity_count:,} entities are firing.")
    else:
        for line in near_misses(detector):
            note(line)
    if notifier:
        notifier.finish()
        note(f"Notifications delivered to {notifier.shown}: {notifier.sent:,}.")


def start_report(path: Path, files: tuple[str, ...]) -> "Report":
    from asound_stream.web.report import Report

    return Report(path, files)


def direct_notifier(url: str, secret: str | None, namespace: str) -> "DirectNotifier":
    from asound_stream.delivery.direct import DirectNotifier
    from asound_stream.delivery.values import Destination

    return DirectNotifier(Destination(url, secret, trusted=True), namespace)


def near_misses(detector: "Detector") -> list[str]:
    """Why nothing fired."""
    closest = detector.pairs(top=3)
    if not closest:
        settings, scorer = detector.settings, detector.progress.scorer
        shared = "anything" if settings.window is None else "anything within the window"
        if scorer and SCORERS[scorer].input == "dated stints":
            shared = f"{settings.min_shared} jobs"
        return [f"No alerts: no two of the {detector.entity_count:,} entities share {shared}."]
    return [
        f"No alerts at a threshold of {detector.settings.threshold}. The closest pairs:",
        *(
            f"  {pair.a} and {pair.b} (posterior {pair.posterior:.2g}, {pair.shared:,} shared): "
            f"{detector.explain(pair.a, pair.b).verdict}."
            for pair in closest
        ),
    ]
