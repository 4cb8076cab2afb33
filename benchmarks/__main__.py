"""Measure time and memory, and print them as Markdown tables.

SECTIONS are any of peers, growth, small, features and service; by default, all. The service needs
redis-server, Java and Maven.
"""

import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path

import click

from benchmarks.speed import features, growth, races, small

PACKAGES = ("numba", "pyarrow", "duckdb", "sparse-dot-topn", "coordination-network-toolkit")


def service(folder, scale):
    from benchmarks import throughput  # needs the test servers, which no other section does

    throughput.main(scale)


SECTIONS = {
    "peers": races.main,
    "growth": growth.main,
    "small": small.main,
    "features": features.main,
    "service": service,
}


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)), metavar="[SECTIONS]...")
@click.option(
    "--scale", type=click.FloatRange(0.01), default=1.0, help="Multiplies the large sizes; try 0.02."
)
def main(sections, scale):
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name in sections or SECTIONS:
            print(f"\n### {name.capitalize()}", flush=True)
            SECTIONS[name](Path(folder), scale)


def machine():
    details = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in details if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{next(names, platform.machine())}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GB.\n"
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )


if __name__ == "__main__":
    main()
