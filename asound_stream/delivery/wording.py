"""A notification as text for a person. Names come from the events, so anyone may have chosen them."""

from collections.abc import Sequence

from asound_stream.delivery.values import Notification

SHOWN_ENTITIES = 20
SHOWN_PAIRS = 3
LONGEST_NAME = 80
# Chat services make mentions, links, code and emoji of these even in plain text. Full-width forms are inert.
INERT = {ord(each): ord(each) + 0xFEE0 for each in "@<>[]`*~|:\\"}


def title(notification: Notification) -> str:
    """It has no names, since it goes into headers."""
    ring, size = f"Ring {notification.ring}", f"{notification.size:,} entities"
    news = {
        "firing": f"{ring} is firing: {size}",
        "grown": f"{ring} has grown to {size}",
        "resolved": f"{ring} has resolved: it had {size}",
        "test": "A test notification",
    }
    return f"[{notification.namespace}] {news[notification.kind]}"


def body(notification: Notification, *, chat: bool) -> str:
    if notification.kind == "test":
        return "This destination works. News of rings will arrive here."

    def quoted(name: str) -> str:
        text = name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "…"
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
        return '"' + (text.translate(INERT) if chat else text).replace('"', "\uff02") + '"'

    def listed(names: Sequence[str]) -> str:
        return ", ".join(map(quoted, names[:SHOWN_ENTITIES]))

    unlisted = notification.size - SHOWN_ENTITIES
    ended = notification.kind == "resolved"
    lines = [
        f"These entities are {'no longer ' if ended else ''}more alike than chance explains:",
        listed(notification.entities) + (f" and {unlisted:,} more" if unlisted > 0 else ""),
    ]
    if added := notification.added:
        more = ", …" if len(added) > SHOWN_ENTITIES else ""  # the list may be cut short, so no count
        lines += ["", f"New: {listed(added)}{more}"]
    if notification.merged:
        lines += ["", "It takes in the rings " + ", ".join(notification.merged[:SHOWN_ENTITIES])]
    if not ended:
        lines += ["", f"Firing pairs: {notification.pair_count:,}. The strongest:"]
        lines += [
            f"{quoted(pair.a)} and {quoted(pair.b)}: posterior {pair.posterior:.3f}, {pair.shared:,} shared"
            + (", confirmed" if pair.confirmed else "")
            for pair in notification.pairs[:SHOWN_PAIRS]
        ]
        lines += ["", "For a pair's evidence, run: asound explain --pair A B"]
    return "\n".join(lines)
