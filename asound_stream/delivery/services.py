"""Email, chat and paging services, through Apprise."""

import logging
import re
from typing import Any

import apprise

from asound_stream.delivery import wording
from asound_stream.delivery.values import Destination, Notification, Outcome
from asound_stream.errors import BadInput

logging.getLogger("apprise").propagate = False  # its messages quote URLs and responses

EMAIL = ("mailto", "mailtos")
# Some of the other services run programs, or connect where the guard cannot see.
GUARDABLE = (*EMAIL, "slack", "pagerduty", "discord", "tgram", "gchat", "mmost", "mmosts", "workflows")
TYPES = {
    "firing": apprise.NotifyType.WARNING,
    "grown": apprise.NotifyType.WARNING,
    "resolved": apprise.NotifyType.SUCCESS,
    "test": apprise.NotifyType.INFO,
}


def service_of(destination: Destination, scheme: str) -> Any:
    if not destination.trusted and scheme not in GUARDABLE:
        raise BadInput(f"only the operator can add this service; use http, https, {', '.join(GUARDABLE)}")
    # With no timeout it sends on the caller's thread, not on a pool that slow services could fill.
    asset = apprise.AppriseAsset(
        app_id="asound",
        app_desc="asound-stream",
        async_mode=False,
        service_timeout=0,
        reject_path=None if destination.trusted else "*",  # options such as template= name local files
    )
    if (service := apprise.Apprise.instantiate(destination.url, asset=asset)) is None:
        raise BadInput(f"Apprise does not know the service {scheme}://, or cannot use the rest of the URL")
    service.redirects &= destination.trusted
    return service


def notify(destination: Destination, scheme: str, notification: Notification) -> Outcome:
    service = service_of(destination, scheme)
    if scheme == "pagerduty" and not service.dedup:  # one incident for a ring, closed when it resolves
        service.dedup, service.action = f"{notification.namespace}-{notification.ring}", "map"
    with apprise.Apprise(service, asset=service.asset).notify(
        wording.body(notification, chat=scheme not in EMAIL),
        wording.title(notification),
        TYPES[notification.kind],
        body_format=apprise.NotifyFormat.TEXT,
        interpret_escapes=False,
    ) as result:
        if result:
            return Outcome(True, "accepted")
        status = re.search(r"error=(\d{3})\b", " ".join(entry.message for entry in result.logs()))
    return Outcome(
        False, f"HTTP {status[1]}" if status else "the service refused it, or could not be reached"
    )
