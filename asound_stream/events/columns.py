"""Finds which of a table's columns plays which role."""

import re
from collections.abc import Sequence

from asound_stream.errors import BadInput
from asound_stream.events import attributes
from asound_stream.events.layout import Layout

Roles = dict[str, int]  # the position of each role's column

PLAIN = {role: role for role in ("entity", "affiliation", "link", "time", "type")}
COORTWEET = {"entity": "account_id", "affiliation": "object_id", "time": "timestamp_share"}
COORDINATION_NETWORK_TOOLKIT = {
    "entity": "user_id",
    "affiliation": "repost_id",
    "urls": "urls",
    "time": "timestamp",
}


class MissingColumn(BadInput):
    """In a text file, this may only mean that the line is a title and the header is further down."""


def find_roles(header: Sequence[str], layout: Layout, needs_time: bool) -> Roles:
    folded = [_fold(name) for name in header]
    roles = {}
    for role, name in _wanted_names(folded, layout).items():
        matches = [at for at, found in enumerate(folded) if found == _fold(name)]
        if len(matches) > 1:
            matches = [at for at in matches if header[at] == name] or matches
        if len(matches) > 1:
            raise BadInput(f"{len(matches)} columns are named {name!r}; rename all but one")
        if matches:
            roles[role] = matches[0]

    if any(role.startswith(attributes.ROLE) for role in roles):
        return _attribute_roles(roles, layout)
    if "link" not in roles:
        roles.pop("type", None)
    elif "entity" not in roles and not layout.entity and "entities" in folded:
        roles["entities"] = folded.index("entities")

    missing = {}
    if not roles.keys() & {"entity", "entities"}:
        missing[layout.entity or "entity"] = "--entity"
    if not roles.keys() & {"affiliation", "urls", "link"}:
        missing[layout.affiliation or layout.link or "affiliation"] = "--affiliation (or --link)"
    if not missing and not layout.time and {"start", "end"} & set(folded):
        raise BadInput("no scorer takes events with start and end; to use one time for each, give --time")
    if "time" not in roles and (needs_time or layout.time):
        missing[layout.time or "time"] = "--time"
    if missing:
        found = ", ".join(repr(name[:40]) for name in header[:50]) or "none"
        raise MissingColumn(
            f"no column is named {' or '.join(map(repr, missing))}; the columns are {found}. "
            f"Choose with {' and '.join(missing.values())}, or rename them"
            + (". For a table of attributes, name them with --attributes" if "entity" in roles else "")
        )
    return roles


def _attribute_roles(roles: Roles, layout: Layout) -> Roles:
    if roles.keys() & {"affiliation", "link"}:
        raise BadInput("attributes go in a table of their own, with no link or affiliation column")
    wanted = {"entity": layout.entity or "entity"} | _attribute_names(layout)
    for role in wanted:
        if role not in roles:
            raise MissingColumn(f"this table of attributes has no column named {wanted[role]!r}")
    return roles


def _attribute_names(layout: Layout) -> dict[str, str]:
    return {attributes.ROLE + name: name for name in layout.attributes}


def _wanted_names(folded: list[str], layout: Layout) -> dict[str, str]:
    exports = (COORTWEET, COORDINATION_NETWORK_TOOLKIT) if "entity" not in folded else ()
    known = next((export for export in exports if set(export.values()) <= set(folded)), PLAIN)
    names = known | {"entity": layout.entity or known["entity"], "time": layout.time or known["time"]}
    if chosen := layout.affiliation or layout.link:
        role = "link" if layout.link else "urls" if _fold(chosen) == known.get("urls") else "affiliation"
        names = {"entity": names["entity"], "time": names["time"], "type": "type", role: chosen}
    return names | _attribute_names(layout)


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().strip('"\ufeff').strip().casefold())
