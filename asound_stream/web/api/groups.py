"""Groups and aliases. They come from links, so without any the lists are empty."""

from litestar import Router, get
from litestar.params import FromQuery

from asound_stream.groups.results import Alias, Membership, Reasoning
from asound_stream.web.api.parameters import Count, Name, Of, Viewed


@get("/groups", sync_to_thread=True, summary="The members of groups")
def groups(view: Viewed, of: Of = None, group: FromQuery[int | None] = None) -> list[Membership]:
    """The first request after new links fits the groups again."""
    with view.finder() as finder:
        if not len(finder.history.rows()):
            return []
        return finder.groups(*([] if of is None else [of]), group=group)


@get("/membership", sync_to_thread=True, summary="Why an entity is, or is not, in a group")
def membership(view: Viewed, entity: Name, group: FromQuery[int]) -> Reasoning:
    with view.finder() as finder:
        return finder.grouping().explain(entity, group)


@get("/aliases", sync_to_thread=True, summary="Entities in the same company who never meet")
def aliases(view: Viewed, of: Of = None, top: Count = 20) -> list[Alias]:
    with view.finder() as finder:
        return finder.aliases(top, of=of) if len(finder.history.rows()) else []


@get("/alias", sync_to_thread=True, summary="Why two entities look like aliases")
def alias(view: Viewed, a: Name, b: Name) -> Reasoning:
    with view.finder() as finder:
        return finder.explain_alias(a, b)


router = Router("/", route_handlers=[groups, membership, aliases, alias], tags=["Groups"])
