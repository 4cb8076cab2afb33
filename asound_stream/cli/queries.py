"""`asound pairs`, `explain`, `rings` and `forecast`: questions about a log or a live service."""

from typing import BinaryIO

import click
from msgspec.structs import asdict

from asound_stream.alerts import Pair
from asound_stream.cli import groups
from asound_stream.cli.options import NAME, format_option
from asound_stream.cli.sources import Source, source_options

DEFAULT_TOP = 20


@click.command()
@click.option("--top", type=click.IntRange(1), metavar="N", help=f"How many; {DEFAULT_TOP} by default.")
@click.option("--all", "every", is_flag=True, help="Every pair, even those that share nothing.")
@click.option("--of", type=NAME, metavar="ENTITY", help="Only this entity's pairs.")
@format_option
@source_options
def pairs(source: Source, top: int | None, every: bool, of: str | None, format: str) -> None:
    """List pairs as of now, the most alike first.

    \b
      asound pairs shares.csv --window 60s --top 50
      asound pairs --redis redis://localhost --of ann
    """
    from asound_stream.files import write

    if every and top:
        raise click.UsageError("Give --top or --all, not both.")
    found = source.detector().iter_pairs(None if every else top or DEFAULT_TOP, of=of)
    write(map(asdict, found), [name for name in Pair.__struct_fields__ if name != "sequence"], format)


@click.command()
@click.option("--pair", nargs=2, type=NAME, metavar="A B", help="Two entities, as a pair.")
@click.option("--alias", nargs=2, type=NAME, metavar="A B", help="Two entities, as aliases.")
@click.option("--member", type=(NAME, int), metavar="ENTITY GROUP", help="An entity, as a group's member.")
@groups.count_option
@format_option
@source_options
def explain(
    source: Source, pair: tuple[str, str] | None, alias: tuple[str, str] | None,
    member: tuple[str, int] | None, count: int | None, format: str,
) -> None:  # fmt: skip
    """Show what two entities share, and what each item adds to their score.

    \b
      asound explain shares.csv --window 60s --pair ann bo
      asound explain meetings.csv --member ann 3
    """
    if bool(pair) + bool(alias) + bool(member) != 1:
        raise click.UsageError("Give one of --pair, --alias and --member.")
    if pair:
        from asound_stream.cli.explaining import show

        show(source.detector().explain(*pair), format)
    elif alias:
        groups.explain_alias(source, *alias, format)
    elif member:
        groups.explain_membership(source, *member, count, format)


@click.command()
@click.option("--of", type=NAME, metavar="ENTITY", help="Only this entity's ring.")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Connect the N most alike pairs, firing or not."
)
@click.option(
    "--risk",
    type=click.Path(exists=True, dir_okay=False),
    metavar="TABLE",
    help="A table with the columns entity and risk. Adds each ring's mean, and how alike members are.",
)
@click.option(
    "--graphml",
    type=click.File("wb", lazy=True),
    metavar="FILE",
    help="Also write the rings and their pairs for Gephi.",
)
@format_option
@source_options
def rings(
    source: Source, of: str | None, top: int | None, risk: str | None, graphml: BinaryIO | None, format: str
) -> None:
    """List the groups of entities that firing pairs connect, the largest first.

    \b
      asound rings shares.csv --window 60s
      asound rings careers.csv --scorer jobs --top 500 --risk disclosures.csv
    """
    from asound_stream.cli.risks import read_risks, report_risks
    from asound_stream.files import write
    from asound_stream.files.graphml import to_graphml
    from asound_stream.models.risk import mean_risk

    risks = read_risks(risk) if risk else {}  # before the log, so that a mistake shows at once
    detector = source.detector()
    found = detector.rings(of=of, top=top)
    if graphml:
        graphml.write(to_graphml(found, detector.ring_pairs(of=of, top=top)))
    means = [mean_risk(ring, risks) for ring in found]
    rows = (
        {"ring": ring.ring, "entity": entity, "size": len(ring.entities), "pairs": ring.pairs}
        | ({"risk": risks.get(entity), "mean_risk": mean} if risk else {})
        for ring, mean in zip(found, means, strict=True)
        for entity in ring.entities
    )
    write(rows, ["ring", "entity", "size", "pairs", *(["risk", "mean_risk"] if risk else [])], format)
    if risk:
        report_risks(found, risks)


@click.command()
@click.option(
    "--strength",
    "strengths",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    multiple=True,
    help="The share of affiliations that a tied entity copies. Repeatable; 0.05 to 0.8 by default.",
)
@format_option
@source_options
def forecast(source: Source, strengths: tuple[float, ...], format: str) -> None:
    """Tell how detectable ties would be among a log's affiliations.

    \b
      auc          the chance that such a tie outranks a pair of strangers
      entropy      how much an entity's affiliations tell, in bits
      never_alert  the share of entities with too little evidence to alert, even with an exact copy

    The AUC assumes that affiliations are independent and entities equally active, so real logs give less.
    """
    from asound_stream.files import write
    from asound_stream.models.forecast import STRENGTHS, Forecast

    write(map(asdict, source.detector().forecast(strengths or STRENGTHS)), Forecast.__struct_fields__, format)
