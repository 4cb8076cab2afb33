"""Pairs, entities and rings as of now, and where the stream stands."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from litestar import Response, Router, get
from litestar.exceptions import NotFoundException
from litestar.params import QueryParameter

from asound_stream.alerts import Pair, Ring, moment_of
from asound_stream.entities import Entity
from asound_stream.explanation import Explanation
from asound_stream.files.graphml import to_graphml
from asound_stream.scorers import SCORERS
from asound_stream.web.api.parameters import Connect, Count, Name, Of, Viewed
from asound_stream.web.view import Health

GRAPHML = "application/graphml+xml"
Most = Annotated[int, QueryParameter(description="How many, at most.", ge=1, le=100_000)]


class Status(msgspec.Struct):
    health: Health
    settings: dict[str, Any]
    input: str | None  # what the scorer reads, once there is one
    alerting: bool
    time: datetime | None  # of the last event that had one
    checkpointed: int
    due: int


class RingPage(msgspec.Struct):
    rings: list[Ring]
    total: int


class RingGraph(msgspec.Struct):
    entities: list[str]
    pairs: list[Pair]  # strongest first
    total: int  # of pairs


@get("/status", sync_to_thread=True, summary="The stream's health and settings")
def status(view: Viewed) -> Status:
    health = view.health()
    with view.detector() as detector:
        progress, settings = detector.progress, detector.settings
        return Status(
            health,
            settings.described() | {"scorer": progress.scorer},
            SCORERS[progress.scorer].input if progress.scorer else None,
            settings.alerts,
            moment_of(progress.time),
            progress.checkpointed,
            progress.due,
        )


@get("/pairs", sync_to_thread=True, summary="The most alike pairs")
def pairs(view: Viewed, of: Of = None, top: Count = 20) -> list[Pair]:
    """Without `of` this searches the whole population, and other queries wait for it."""
    with view.detector() as detector:
        return detector.pairs(top, of=of)


@get("/pair", sync_to_thread=True, summary="Why a pair scores as it does")
def pair(view: Viewed, a: Name, b: Name) -> Explanation:
    with view.detector() as detector:
        return detector.explain(a, b)


@get("/entities", sync_to_thread=True, summary="Search entities by name")
def entities(
    view: Viewed,
    search: Annotated[str, QueryParameter(description="Part of a name, in any case.", max_length=4_096)] = "",
    top: Count = 20,
) -> list[Entity]:
    """An exact match comes first, and then the busiest. Stints are left out."""
    with view.detector() as detector:
        return detector.search(search, top)


@get("/entity", sync_to_thread=True, summary="An entity and its latest stints")
def entity(view: Viewed, name: Name, latest: Most = 1_000) -> Entity:
    with view.detector() as detector:
        return detector.entity(name, latest=latest)


@get("/rings", sync_to_thread=True, summary="Rings, the largest first")
def rings(
    view: Viewed,
    of: Of = None,
    top: Connect = None,
    offset: Annotated[int, QueryParameter(ge=0)] = 0,
    limit: Count = 100,
) -> RingPage:
    with view.detector() as detector:
        found = detector.rings(of=of, top=top)
    return RingPage(found[offset : offset + limit], len(found))


@get("/ring", sync_to_thread=True, summary="An entity's ring, with its strongest pairs")
def ring(view: Viewed, of: Name, top: Connect = None, limit: Most = 2_000) -> RingGraph:
    with view.detector() as detector:
        found = detector.ring_pairs(of=of, top=top)
    if not found:
        raise NotFoundException(f"{of!r} is in no ring")
    return RingGraph(sorted({end for each in found for end in (each.a, each.b)}), found[:limit], len(found))


@get("/rings.graphml", sync_to_thread=True, summary="Rings as GraphML", media_type=GRAPHML)
def graphml(view: Viewed, of: Of = None, top: Connect = None) -> Response[bytes]:
    with view.detector() as detector:
        found = detector.rings(of=of, top=top), detector.ring_pairs(of=of, top=top)
    headers = {"Content-Disposition": 'attachment; filename="rings.graphml"'}
    return Response(to_graphml(*found), media_type=GRAPHML, headers=headers)


router = Router(
    "/", route_handlers=[status, pairs, pair, entities, entity, rings, ring, graphml], tags=["Queries"]
)
