"""Finds which of a table's columns plays which role."""

import re
from collections.abc import Sequence

from asound_stream.errors import BadInput
from asound_stream.events import attributes, features
from asound_stream.events.layout import Layout
from asound_stream.events.records import DATED_LINK

Roles = dict[str, int]  # the position of each role's column

PLAIN = {role: role for role in ("entity", "affiliation", "link", "time", "type")}
LIKE_AN_END = re.compile(r"(^|_)(end(ed|s|date|time)?|stop|finish|until|to|left)($|_)")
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
    folded = [fold(name) for name in header]
    roles = {}
    for role, name in _wanted_names(folded, layout).items():
        matches = [at for at, found in enumerate(folded) if found == fold(name)]
        if len(matches) > 1:
            matches = [at for at in matches if header[at] == name] or matches
        if len(matches) > 1:
            raise BadInput(f"{len(matches)} columns are named {name!r}; rename all but one")
        if matches:
            roles[role] = matches[0]

    is_about_entities = "entity" in roles and not roles.keys() & {"affiliation", "urls", "link"}
    if any(role.startswith(attributes.ROLE) for role in roles) or (layout.attributes and is_about_entities):
        return _attribute_roles(roles, header, layout)
    if layout.features or ("features" in roles and not roles.keys() & {"affiliation", "link"}):
        return _feature_roles(roles, header, layout, needs_time)
    roles.pop("features", None)
    if "link" not in roles:
        roles.pop("type", None)
    elif "entity" not in roles and not layout.entity and "entities" in folded:
        roles["entities"] = folded.index("entities")

    missing = {}
    if not roles.keys() & {"entity", "entities"}:
        missing[layout.entity or "entity"] = "--entity"
    if not roles.keys() & {"affiliation", "urls", "link"}:
        missing[layout.affiliation or layout.link or "affiliation"] = "--affiliation (or --link)"
    is_dated = bool(roles.keys() & {"start", "end"} or layout.start or layout.end)
    if is_dated and "start" not in roles:
        missing[layout.start or "start"] = "--start (or --time)"
    if layout.end and "end" not in roles:
        missing[layout.end] = "--end"
    if not is_dated and "time" not in roles and (needs_time or layout.time):
        missing[layout.time or "time"] = "--time"
    hint = ". Name columns of numbers with --features, or of attributes with --attributes"
    _require(missing, header, hint if is_about_entities else "")
    return _stint_roles(roles, header) if is_dated else roles


def _require(missing: dict[str, str], header: Sequence[str], hint: str = "") -> None:
    """`missing` has the flag for each name that was not found."""
    if missing:
        found = ", ".join(repr(name[:40]) for name in header[:50]) or "none"
        raise MissingColumn(
            f"no column is named {' or '.join(map(repr, missing))}; the columns are {found}. "
            f"Choose with {' and '.join(dict.fromkeys(missing.values()))}, or rename them{hint}"
        )


def _flag(role: str) -> str:
    if role.startswith(features.ROLE):
        return "--features"
    return "--attributes" if role.startswith(attributes.ROLE) else f"--{role}"


def _stint_roles(roles: Roles, header: Sequence[str]) -> Roles:
    if "link" in roles:
        raise BadInput(DATED_LINK)
    if "end" not in roles:
        for at, name in enumerate(header):
            if at not in roles.values() and LIKE_AN_END.search(fold(name)):
                raise BadInput(
                    f"no column is named 'end', so every stint would be open. If {name!r} holds the ends, "
                    "name it with --end; if not, rename it"
                )
    return {role: at for role, at in roles.items() if role != "time"}


def _feature_roles(roles: Roles, header: Sequence[str], layout: Layout, needs_time: bool) -> Roles:
    wanted = {"entity": layout.entity or "entity"} | _feature_names(layout)
    wanted |= {"time": layout.time or "time"} if needs_time or layout.time else {}
    _require({name: _flag(role) for role, name in wanted.items() if role not in roles}, header)
    return {role: at for role, at in roles.items() if role in wanted or role in ("time", "features")}


def _feature_names(layout: Layout) -> dict[str, str]:
    return {features.ROLE + name: name for name in layout.features}


def _attribute_roles(roles: Roles, header: Sequence[str], layout: Layout) -> Roles:
    if roles.keys() & {"affiliation", "link"}:
        raise BadInput("attributes go in a table of their own, with no link or affiliation column")
    wanted = {"entity": layout.entity or "entity"} | _attribute_names(layout)
    _require({name: _flag(role) for role, name in wanted.items() if role not in roles}, header)
    return roles


def _attribute_names(layout: Layout) -> dict[str, str]:
    return {attributes.ROLE + name: name for name in layout.attributes}


def _wanted_names(folded: list[str], layout: Layout) -> dict[str, str]:
    exports = (COORTWEET, COORDINATION_NETWORK_TOOLKIT) if "entity" not in folded else ()
    known = next((export for export in exports if set(export.values()) <= set(folded)), PLAIN)
    names = known | {"entity": layout.entity or known["entity"], "time": layout.time or known["time"]}
    if chosen := layout.affiliation or layout.link:
        role = "link" if layout.link else "urls" if fold(chosen) == known.get("urls") else "affiliation"
        names = {"entity": names["entity"], "time": names["time"], "type": "type", role: chosen}
    if layout.attributes or layout.features:
        return names | _attribute_names(layout) | _feature_names(layout)
    if not layout.time:
        names |= {"start": layout.start or "start", "end": layout.end or "end"}
    return names | {"features": "features"}


def fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().strip('"\ufeff').strip().casefold())
