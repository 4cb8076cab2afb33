"""The figure of time against size."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

FIGURE = Path(__file__).parents[2] / "docs" / "figures" / "time-against-size.png"


def draw(curves, path):
    """`curves` holds seconds by log, program and number of events."""
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (log, programs) in zip(panels, curves.items(), strict=True):
        for program, seconds in programs.items():
            style = "o-" if program == "asound" else "s--"
            panel.loglog(*zip(*sorted(seconds.items()), strict=True), style, label=program)
        panel.set(title=log, xlabel="Events")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
        panel.grid(alpha=0.3)
        panel.legend(loc="upper left")
    panels[0].set(ylabel="Seconds, whole process", ylim=(0.1, 300))
    figure.savefig(path, dpi=100)
