"""Score one journal with 1, 2 and 3 shards: are the alerts the same, and how does the work divide?

    python -m benchmarks.shards [--events 1000000] [--window 60s]

The shards run one after another, so that they do not compete for a core.
"""

import click

from asound_stream.worlds import social
from benchmarks.service import CHECKPOINT, send, service


@click.command(help=__doc__)
@click.option("--events", "size", default=1_000_000)
@click.option("--window")
def main(size, window):
    settings = ("--window", window) if window else ()
    with service() as (system, _, _):
        send(system, social(size, seed=1)[0])
        system.publish([CHECKPOINT])
        first = system.start_worker(*settings)  # fills the journal, and compiles
        system.wait_for_events(size + 1, seconds=3600)
        first.kill()
        expected = system.rows("alerts")
        for shards in (1, 2, 3):
            system.lose_state()
            for shard in range(shards):
                worker = system.start_worker(*settings, "--role", "score", "--shard", f"{shard}/{shards}")
                system.wait_until(lambda shard=shard: system.accounted_for(shard) > size, 3600)
                metrics = worker.metrics()
                worker.kill()
                print(
                    f"shard {shard}/{shards}: {system.head(shard)['alerts']:,} alerts, "
                    f"{metrics['asound_score_seconds_sum']:.1f} s scoring, "
                    f"{metrics['asound_commit_seconds_sum']:.1f} s committing; "
                    f"{metrics['process_cpu_seconds_total']:.1f} s of CPU with start-up",
                    flush=True,
                )
            assert expected and system.rows("alerts") == expected
    print(f"Each gave the same {len(expected):,} alerts.")


if __name__ == "__main__":
    main()
