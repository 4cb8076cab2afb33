"""How soon is a large worker scoring again, and what does it hold while Redis is away?

    python -m benchmarks.restart [--events 10100000]

The clock runs from the start of the new process until Redis has an event that was waiting for it.
"""

import signal
import time

import click

from asound_stream.worlds import social
from benchmarks.service import WINDOW, megabytes, send, service


@click.command(help=__doc__)
@click.option("--events", "size", default=10_100_000)
def main(size):
    events = social(size + 2, seed=1)[0]
    with service() as (system, _, redis):
        worker = system.start_worker(*WINDOW)
        send(system, events[:10_000])
        system.wait_for_events(10_000)
        redis.stop()
        before = megabytes(worker)
        send(system, events[10_000:size])
        while not system.ingested():
            time.sleep(1)
        print(
            f"Redis down: {before:.0f} MB, and {megabytes(worker):.0f} MB with all events waiting", flush=True
        )

        redis.start()
        started = time.monotonic()
        system.wait_for_events(size, seconds=3600)
        print(
            f"caught up in {time.monotonic() - started:.0f} s: {system.head()['stints']:,} stints, worker "
            f"{megabytes(worker):.0f} MB, Redis {system.redis.info()['used_memory'] / 1e6:.0f} MB",
            flush=True,
        )
        for at, how in enumerate((signal.SIGTERM, signal.SIGKILL), size):
            worker.process.send_signal(how)
            worker.process.wait()
            send(system, events.slice(at, 1))
            started = time.monotonic()
            worker.start()
            system.wait_for_events(at + 1)
            print(
                f"after {how.name}: scoring in {time.monotonic() - started:.1f} s, {megabytes(worker):.0f} MB"
            )


if __name__ == "__main__":
    main()
