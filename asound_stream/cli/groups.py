"""`asound groups` and `aliases`, and what `explain` says about them. They never score pairs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click
from msgspec import Struct
from msgspec.structs import asdict

from asound_stream.cli.options import NAME, format_option
from asound_stream.cli.sources import Source, source_options
from asound_stream.errors import BadInput
from asound_stream.groups.results import Alias, Change, LinkRates, Membership, Move, Reason, Reasoning

if TYPE_CHECKING:
    from asound_stream.groups.evidence import Evidence
    from asound_stream.groups.finder import GroupFinder
    from asound_stream.groups.grouping import Grouping


count_option = click.option(
    "--groups", "count", type=int, metavar="K", help="How many groups there are; by default the data decide."
)


@click.command()
@count_option
@click.option(
    "--of", multiple=True, type=NAME, metavar="ENTITY", help="Only its groups; if repeated, those of all."
)
@click.option("--group", type=int, metavar="ID", help="Only this group's members.")
@click.option(
    "--together", nargs=2, type=NAME, metavar="A B", help="The probability that two entities share a group."
)
@click.option("--moves", is_flag=True, help="Entities that have left a group, and where they went.")
@click.option("--changes", is_flag=True, help="Stream the files, and list each join and leave.")
@click.option("--rates", is_flag=True, help="How often links and members are innocent, by type of link.")
@format_option
@source_options
def groups(
    source: Source, count: int | None, of: tuple[str, ...], group: int | None,
    together: tuple[str, str] | None, moves: bool, changes: bool, rates: bool, format: str,
) -> None:  # fmt: skip
    """Find overlapping groups from links, with each member's probability.

    \b
      asound groups meetings.csv
      asound groups people.csv meetings.csv --attributes city,role --groups 12
      asound groups --redis redis://localhost --of ann --of bo
    """
    from asound_stream.files import write

    if bool(together) + moves + changes + rates + (bool(of) or group is not None) > 1:
        raise click.UsageError("Ask one thing: --together, --moves, --changes, --rates, or --of and --group.")
    if changes:
        return _stream_changes(source, count, format)
    grouping = _grouping(source, count)
    if together:
        row = {"a": min(together), "b": max(together), "probability": grouping.together(*together)}
        return write([row], list(row), format)
    if moves:
        return _write(grouping.moves(), Move, format)
    if rates:
        return _write(grouping.rates, LinkRates, format)
    if of and group is not None:  # an answer even where it is no
        asked = [Membership(group, each, grouping.probability(each, group)) for each in of]
        return _write(asked, Membership, format)
    return _write(grouping.memberships(*of, group=group), Membership, format)


@click.command()
@click.option("--top", type=click.IntRange(1), default=20, metavar="N", help="How many; 20 by default.")
@click.option("--of", type=NAME, metavar="ENTITY", help="Only this entity's.")
@click.option(
    "--ranking",
    type=click.Choice(["company", "group-size"]),
    default="company",
    help="By the likeness of their company (the default), or by the size of a group that holds both.",
)
@count_option
@format_option
@source_options
def aliases(source: Source, top: int, of: str | None, ranking: Any, count: int | None, format: str) -> None:
    """List entities that keep the same company and never appear in the same link.

    \b
      asound aliases meetings.csv --top 50
    """
    if count and ranking == "company":
        raise click.UsageError("--groups matters only with --ranking group-size.")
    _write(_finder(source, count).aliases(top, of=of, ranking=ranking), Alias, format)


def explain_alias(source: Source, a: str, b: str, format: str) -> None:
    _show(_finder(source, None).explain_alias(a, b), format)


def explain_membership(source: Source, entity: str, group: int, count: int | None, format: str) -> None:
    _show(_grouping(source, count).explain(entity, group), format)


def _finder(source: Source, count: int | None) -> "GroupFinder":
    from asound_stream.groups.finder import GroupFinder

    if source.files:
        source.feed(finder := GroupFinder(source.settings, groups=count, follow=False))
    else:
        from asound_stream.store.groups import load_finder

        source.refuse_narrowing()
        finder = load_finder(str(source.redis_url), source.settings.namespace, count)
        source.refuse_other_settings(finder.settings)
    _refuse_no_links(finder)
    return finder


def _grouping(source: Source, count: int | None) -> "Grouping":
    from asound_stream.cli.streaming import note

    grouping = _finder(source, count).grouping()
    note(f"{len(grouping.chart):,} groups among {_described(grouping.evidence)}.")
    return grouping


def _described(evidence: "Evidence") -> str:
    from asound_stream.groups.evidence import LARGEST_TELLING_LINK

    extras = {
        "entities have attributes": int((evidence.people.values >= 0).any(axis=1).sum()),
        "links of one member are left out": evidence.lone_count,
        f"links of over {LARGEST_TELLING_LINK} members are left out": evidence.crowded_count,
    }
    whole = f"{evidence.entity_count:,} entities in {evidence.link_count:,} links"
    return "; ".join([whole, *(f"{count:,} {what}" for what, count in extras.items() if count)])


def _stream_changes(source: Source, count: int | None, format: str) -> None:
    from asound_stream.files import Output
    from asound_stream.groups.finder import GroupFinder

    if not source.files:
        raise click.UsageError("--changes streams files; the service publishes its own on the groups topic.")
    run = source.run(finder := GroupFinder(source.settings, groups=count))
    output = Output(Change.__struct_fields__, format)
    for changes in run.alerts():
        output.write(map(asdict, changes))
    run.summarise()
    _refuse_no_links(finder)


def _refuse_no_links(finder: "GroupFinder") -> None:
    if finder.progress.applied > finder.progress.ignored and not len(finder.history.rows()):
        raise BadInput("there are no links here; in a file, name the column of link ids with --link")


def _write(rows: Iterable[Struct], kind: type[Struct], format: str) -> None:
    from asound_stream.files import write

    write(map(asdict, rows), kind.__struct_fields__, format)


def _show(reasoning: Reasoning, format: str) -> None:
    from asound_stream.files import write
    from asound_stream.files.output import printable

    if format == "jsonl":
        _write([reasoning], Reasoning, format)
    elif format == "csv":
        rows = [asdict(reasoning) | asdict(reason) for reason in reasoning.reasons] or [asdict(reasoning)]
        write(rows, ["verdict", "score", *Reason.__struct_fields__], format)
    else:
        click.echo(f"{printable(reasoning.verdict)}.\n")
        _write([*reasoning.reasons, Reason("(score)", reasoning.score, "the sum")], Reason, format)
