"""Where a notification goes: a webhook for http and https, and otherwise one of Apprise's services.

No error or result from here quotes a URL, a secret or a response.
"""

import logging
import re
from contextlib import nullcontext
from urllib.parse import urlsplit

from asound_stream.delivery import guard, webhooks
from asound_stream.delivery.values import Destination, Notification, Outcome
from asound_stream.errors import BadInput

logging.getLogger("urllib3").propagate = False  # its messages quote URLs

LONGEST_URL = 4096


def scheme_of(url: str) -> str:
    match = re.fullmatch(r"([a-z][a-z0-9]{1,19})://[^\x00-\x20\x7f]*", url, re.IGNORECASE)
    if not match or len(url) > LONGEST_URL:
        raise BadInput(
            "a destination is a URL with no spaces, such as https://HOST/PATH, slack://TOKEN or mailtos://..."
        )
    return match[1].lower()


def is_webhook(url: str) -> bool:
    return scheme_of(url) in ("http", "https")


def check(destination: Destination) -> str:
    """Refuse one that cannot work, and return as much of it as is safe to show. Connects to nothing."""
    scheme = scheme_of(destination.url)
    if not is_webhook(destination.url):
        from asound_stream.delivery import services

        if destination.secret:
            raise BadInput(f"only webhooks are signed, so a {scheme}:// destination takes no secret")
        services.service_of(destination, scheme)
        return f"{scheme}://"  # even its host may be a token
    if not destination.secret:
        raise BadInput("a webhook is signed, so it needs a secret")
    webhooks.key_of(destination.secret)
    try:
        parts = urlsplit(destination.url)
        host, _ = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host:
        raise BadInput("the webhook's URL has no host, or its port is not a number up to 65535")
    if not destination.trusted and re.fullmatch(r"[\d.]+|.*:.*", host) and not guard.is_public(host):
        raise BadInput(guard.REFUSAL)  # a courtesy; the guard itself acts on each connection
    return f"{scheme}://{parts.netloc.rpartition('@')[2]}"


def send(destination: Destination, id: str, notification: Notification) -> Outcome:
    """One attempt. It never raises."""
    refused: list[object] = []
    with nullcontext() if destination.trusted else guard.public_only(refused):
        try:
            if is_webhook(destination.url):
                outcome = webhooks.post(destination, id, notification)
            else:
                from asound_stream.delivery import services

                outcome = services.notify(destination, scheme_of(destination.url), notification)
        except Exception as error:
            outcome = Outcome(False, str(error) if isinstance(error, BadInput) else type(error).__name__)
    return Outcome(False, guard.REFUSAL) if refused and not outcome.delivered else outcome
