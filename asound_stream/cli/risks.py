"""The table behind `asound rings --risk`, and what it says of the rings."""

from statistics import fmean

import click

from asound_stream.alerts import Ring
from asound_stream.cli.streaming import note
from asound_stream.errors import BadInput
from asound_stream.events.columns import MissingColumn
from asound_stream.files import Layout, read
from asound_stream.models.risk import homogeneity
from asound_stream.settings import Settings


def read_risks(path: str) -> dict[str, float]:
    """The log's --encoding and --decimal apply to it too."""
    flags = click.get_current_context().params
    layout = Layout(features=("risk",), encoding=flags["encoding"] or "utf-8", decimal=flags["decimal"])
    risks: dict[str, float] = {}
    try:
        for batch in read([path], Settings("gaussian"), layout):
            for row in batch.events.select(["entity", "features"]).to_pylist():
                for _, risk in row["features"] or ():
                    if risks.setdefault(row["entity"], risk) != risk:
                        raise BadInput(f"{path}: {row['entity']!r} has two different risks")
    except MissingColumn:
        raise BadInput(f"{path}: a table of risks has the columns entity and risk") from None
    if not risks:
        raise BadInput(f"{path}: no entity has a risk")
    return risks


def report_risks(rings: list[Ring], risks: dict[str, float]) -> None:
    members = [entity for ring in rings for entity in ring.entities]
    known = [risks[entity] for entity in members if entity in risks]
    if len(known) < len(members):
        note(
            f"{len(members) - len(known):,} of {len(members):,} ring members have no risk, and are left out."
        )
    if not known:
        return
    note(f"Mean risk: {fmean(known):.4g} in rings, {fmean(risks.values()):.4g} in the whole table.")
    found = homogeneity(rings, risks)
    phi_square = (
        "undefined" if found.phi_square is None else f"{found.phi_square:.3f} (p = {found.p_value:.2g})"
    )
    auc = "undefined" if found.auc is None else f"{found.auc:.3f}"
    note(f"Homogeneity: phi-square {phi_square} in rings of two; AUC {auc} from the mean of ring-mates.")
