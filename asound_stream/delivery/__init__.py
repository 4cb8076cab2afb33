"""From stored alerts to people: subscriptions, rings with lasting ids, the outbox and destinations.

An alert passes through `grouping`, `rings` and `notifications` into the `outbox`, and leaves by
`destinations`. `Subscriptions` is what commands and the API call.
"""

from asound_stream.delivery.subscriptions import Subscriptions
from asound_stream.delivery.values import (
    Created,
    Delivery,
    Filters,
    Kind,
    Mark,
    NotFound,
    Notification,
    Outcome,
    Subscription,
    Verdict,
)

__all__ = [
    "Created",
    "Delivery",
    "Filters",
    "Kind",
    "Mark",
    "NotFound",
    "Notification",
    "Outcome",
    "Subscription",
    "Subscriptions",
    "Verdict",
]
