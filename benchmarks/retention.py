"""Do memory and Redis level off under an endless stream of new ids?

    python -m benchmarks.retention [--events 200000]

Each retention period brings that many events, with entities, affiliations and rings of its own.
"""

import click
import pyarrow.compute as pc

from asound_stream.settings import parse_duration
from asound_stream.worlds import social
from benchmarks.service import CHECKPOINT, WINDOW, megabytes, send, service

RETENTION = "14d"  # the span of a generated log


def period_of(number, size):
    events = social(size, seed=number)[0]
    columns = {
        name: pc.utf8_replace_slice(events[name], 0, 0, f"{number:02}-") for name in ("entity", "affiliation")
    }
    columns["time"] = pc.add(events["time"], number * parse_duration("retention", RETENTION))
    for name, column in columns.items():
        events = events.set_column(events.schema.get_field_index(name), name, column)
    return events


@click.command(help=__doc__)
@click.option("--events", "size", default=200_000)
def main(size):
    sizes = {}
    with service() as (system, _, _):
        worker = system.start_worker(*WINDOW, "--retention", RETENTION)
        for period in range(1, 11):
            send(system, period_of(period, size))
            system.publish([CHECKPOINT])
            system.wait_for_events(period * (size + 1))
            keys = {key: system.redis.memory_usage(key, samples=0) / 1e6 for key in system.redis.scan_iter()}
            alerts = sum(keys.get(key, 0) for key in (b"asound:0:alerts", b"asound:0:stream"))
            sizes[period] = megabytes(worker), sum(keys.values())
            print(
                f"period {period:2}: {system.head()['stints']:,} stints, worker {sizes[period][0]:.0f} MB, "
                f"Redis keys {sizes[period][1]:.1f} MB, of which "
                f"{system.head()['alerts']:,} alerts {alerts:.1f} MB",
                flush=True,
            )
        system.run("audit")
    for name, third, tenth in zip(("worker", "Redis"), sizes[3], sizes[10], strict=True):
        print(f"{name}: {tenth / third - 1:+.0%} from period 3 to period 10")


if __name__ == "__main__":
    main()
