"""`asound demo`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from asound_stream.cli.options import keep_pandas_out_of_arrow
from asound_stream.cli.serve import console, listen_option

if TYPE_CHECKING:
    import pyarrow as pa

WINDOW = "60s"
SHOWN_ALERTS = 5
SERVED_BATCHES, PAUSE = 240, 0.25  # about a minute in all


@click.command()
@click.option("--events", type=click.IntRange(1_000, 20_000_000), default=50_000, help="The size of the log.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another number gives another log.")
@click.option(
    "--save", type=click.Path(dir_okay=False, path_type=Path), help="Keep the log in a new JSON Lines file."
)
@click.option("--serve", is_flag=True, help="Stream it for a minute, and watch in the web console.")
@listen_option
def demo(events: int, seed: int, save: Path | None, serve: bool, listen: str) -> None:
    """Stream a generated log with hidden rings, and show what it catches."""
    keep_pandas_out_of_arrow()
    from asound_stream import worlds
    from asound_stream.events import to_json_lines

    log, rings = worlds.social(events, seed)
    if save:
        try:
            with save.open("xb") as file:
                file.writelines(line + b"\n" for line in to_json_lines(log))
        except OSError as error:
            raise click.FileError(str(save), error.strerror) from None
    click.echo(
        f"Streaming {events:,} shares of posts that hide {len(rings)} rings, with a window of {WINDOW}.\n"
    )
    if serve:
        _serve(log, listen)
    else:
        _show_catch(log, rings)
        click.echo(f"\nNext: asound replay {save or 'YOUR-LOG.csv'} --window {WINDOW}")


def _show_catch(log: "pa.Table", rings: list[set[str]]) -> None:
    from asound_stream import worlds
    from asound_stream.cli.explaining import show
    from asound_stream.cli.streaming import compile_notice
    from asound_stream.detector import Detector
    from asound_stream.files import write

    detector = Detector(window=WINDOW)
    with compile_notice():
        raised = detector.learn_events(log) + detector.checkpoint()
    if not (alerts := [alert for alert in raised if alert.state == "firing"]):
        click.echo("Nothing fired. Try more --events.")
        return

    click.echo(f"The first of {len(alerts):,} alerts:\n")
    columns = ["sequence", "time", "a", "b", "posterior", "shared"]
    write(map(asdict, alerts[:SHOWN_ALERTS]), columns, "table")

    pairs = {(alert.a, alert.b) for alert in alerts}
    true = worlds.ties_among(pairs, rings)
    caught = {entity for pair in true for entity in pair}
    click.echo(f"\n{len(true):,} of the {len(pairs):,} pairs that fired are hidden ties. Ring by ring:\n")
    rows = [
        {"hidden": len(ring), "caught": len(ring & caught), "members caught": sorted(ring & caught)}
        for ring in sorted(rings, key=len, reverse=True)[:20]
    ]
    write(rows, ["hidden", "caught", "members caught"], "table")

    briefest = min(detector.firing_pairs() or detector.pairs(1), key=lambda pair: pair.shared)
    click.echo("\nEvery alert can be explained:\n")
    show(detector.explain(briefest.a, briefest.b), "table")


def _serve(log: "pa.Table", listen: str) -> None:
    from asound_stream.cli.streaming import compile_notice, note
    from asound_stream.settings import Settings
    from asound_stream.web.replayed import Replayed

    settings, size = Settings.parse(window=WINDOW), len(log) // SERVED_BATCHES
    with compile_notice(), console(listen, lambda: Replayed("a generated log", settings)) as view:
        for first in range(0, len(log), size):
            view.learn_events(log.slice(first, size))
            time.sleep(PAUSE)
        view.checkpoint()
        view.complete = True
        note("The log has ended. The console stays up.")
