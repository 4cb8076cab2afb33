"""`asound subscriptions`."""

import functools
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from asound_stream.cli.connections import database_options, option
from asound_stream.cli.options import NAME, Command, format_option
from asound_stream.errors import AsoundError
from asound_stream.settings import parse_duration

if TYPE_CHECKING:
    from asound_stream.delivery import Subscriptions
    from asound_stream.store.database import Database

KINDS = ("firing", "grown", "resolved")
SUBSCRIPTION = (
    *("id", "name", "destination", "min_posterior", "min_ring_size", "entities", "kinds"),
    *("silenced_until", "disabled", "trusted"),
)
DELIVERY = ("id", "subscription", "kind", "ring", "state", "attempts", "result", "queued", "next_attempt")

secret_option = option("--secret", metavar="whsec_...", help="The secret that signs a webhook's deliveries.")
pair_option = click.option(
    "--pair", nargs=2, type=NAME, metavar="A B", required=True, help="The two entities."
)


@click.group()
def subscriptions() -> None:
    """Choose who hears of rings, and see what was sent."""


def subcommand(command: Command) -> click.Command:
    """Passes `store`."""

    @functools.wraps(command)
    def with_store(database: "Database", **options: Any) -> None:
        from asound_stream.delivery import Subscriptions

        command(Subscriptions(database), **options)

    return subscriptions.command(command.__name__.rstrip("_"))(database_options(with_store))


def show(rows: Iterable[dict[str, Any]], columns: tuple[str, ...], format: str) -> None:
    from asound_stream.files import write

    write(rows, columns, format)


@subcommand
@click.argument("url")
@click.option("--name", type=NAME, default="", help="A label for lists.")
@secret_option
@click.option("--min-posterior", type=float, default=0.0, help="Only rings with a pair this likely.")
@click.option("--min-ring-size", type=int, default=2, help="Only rings of this many entities or more.")
@click.option(
    "--watch", "entities", type=NAME, metavar="ENTITY", multiple=True, help="Only its ring. Repeatable."
)
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, default=KINDS, help="Repeatable.")
@format_option
def add(store: "Subscriptions", url: str, name: str, secret: str | None, format: str, **filters: Any) -> None:
    """Subscribe a webhook, or one of Apprise's services. With - the URL is read from standard input.

    A webhook that is given no secret gets a new one, which is printed this once.

    \b
      asound subscriptions add https://example.org/hook --min-ring-size 5
      asound subscriptions add - --watch ann < slack-url.txt
    """
    from asound_stream.delivery import Filters

    if url == "-":
        url = click.get_text_stream("stdin").readline().strip()
    created = store.create(url, Filters(**filters), name=name, secret=secret, trusted=True)
    row = asdict(created.subscription) | {"secret": None if secret else created.secret}
    show([row], ("id", "destination", "secret"), format)


@subcommand
@format_option
def list_(store: "Subscriptions", format: str) -> None:
    """List the subscriptions."""
    show((asdict(each) | asdict(each.filters) for each in store.list()), SUBSCRIPTION, format)


@subcommand
@click.argument("id")
def remove(store: "Subscriptions", id: str) -> None:
    """Delete a subscription, with its pending deliveries and its log."""
    store.delete(id)


@subcommand
@click.argument("id")
def test(store: "Subscriptions", id: str) -> None:
    """Send a test notification from this machine, and wait for the answer."""
    if not (outcome := store.test(id)).delivered:
        raise AsoundError(f"not delivered to {store.get(id).destination}: {outcome.result}")
    click.echo(f"Delivered: {outcome.result}.", err=True)


@subcommand
@click.argument("id")
@click.argument("duration")
def silence(store: "Subscriptions", id: str, duration: str) -> None:
    """Send nothing new for a time, such as 2h. 0 ends a silence."""
    until = store.silence(id, timedelta(microseconds=parse_duration("DURATION", duration))).silenced_until
    click.echo(f"Silenced until {until:%Y-%m-%d %H:%M:%S} UTC." if until else "Not silenced.", err=True)


@subcommand
@click.argument("verdict", type=click.Choice(["known", "confirmed"]))
@pair_option
@click.option("--note", type=NAME, default="", help="Why.")
def mark(store: "Subscriptions", verdict: Any, pair: tuple[str, str], note: str) -> None:
    """Mark a pair. A known pair stops notifying, and its alerts are still stored."""
    store.mark(*pair, verdict, note)


@subcommand
@pair_option
def unmark(store: "Subscriptions", pair: tuple[str, str]) -> None:
    """Take a pair's mark away."""
    store.unmark(*pair)


@subcommand
@format_option
def marks(store: "Subscriptions", format: str) -> None:
    """List the marked pairs."""
    show(map(asdict, store.marks()), ("a", "b", "verdict", "note", "marked"), format)


@subcommand
@click.argument("id", required=False)
@click.option(
    "--top", type=click.IntRange(1, 10**9), default=100, metavar="N", help="How many; 100 by default."
)
@format_option
def deliveries(store: "Subscriptions", id: str | None, top: int, format: str) -> None:
    """List the latest deliveries, of one subscription or of all."""
    show(map(asdict, store.deliveries(id, top)), DELIVERY, format)


@subcommand
@click.argument("delivery")
def redeliver(store: "Subscriptions", delivery: str) -> None:
    """Have the notifier send a delivery again, under the same id."""
    store.redeliver(delivery)
