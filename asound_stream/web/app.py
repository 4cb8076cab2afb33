"""The API, its OpenAPI document and the console's files, as one application."""

import logging
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from litestar import Litestar, Request, Response, Router, get
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp

from asound_stream.delivery import NotFound
from asound_stream.errors import AsoundError, BadInput, BadSetting, UnknownEntity
from asound_stream.web.api import alerts, groups, queries, subscriptions
from asound_stream.web.guard import guarded, private
from asound_stream.web.view import View

STATIC = Path(__file__).parent / "static"
# The first that fits is taken.
STATUS_CODES = {UnknownEntity: 404, NotFound: 404, BadInput: 400, BadSetting: 400, AsoundError: 503}


def create_app(view: View, token: str | None) -> ASGIApp:
    api = Router(
        "/api",
        route_handlers=[alerts.router, queries.router, groups.router, subscriptions.router],
        dependencies={"view": Provide(lambda: view, sync_to_thread=False)},
        middleware=[partial(private, token=token)],
    )
    app = Litestar(
        [api, healthz, create_static_files_router("/", [STATIC], html_mode=True)],
        exception_handlers={AsoundError: _explain, HTTPException: _explain, Exception: _confess},
        logging_config=None,
        request_max_body_size=1_000_000,
        openapi_config=OpenAPIConfig(
            "asound-stream",
            version("asound-stream"),
            description="Pairs of entities that are more alike than chance explains.",
            path="/api",
            render_plugins=[JsonRenderPlugin()],
            use_handler_docstrings=True,
            operation_id_creator=lambda handler, *_: handler.handler_name,
            components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
            security=[{"token": []}] if token else None,
        ),
    )
    return guarded(app, token)


@get("/healthz", include_in_schema=False)
async def healthz() -> str:
    return "ok"


def _explain(_: Request, error: Exception) -> Response[dict[str, Any]]:
    """In the framework's own form, which the OpenAPI document describes."""
    if isinstance(error, HTTPException):
        status, faults = error.status_code, error.extra if isinstance(error.extra, list) else []
        detail = "; ".join(f"{fault.get('key')}: {fault['message']}" for fault in faults) or error.detail
    else:
        status = next(code for kind, code in STATUS_CODES.items() if isinstance(error, kind))
        detail = str(error)
    return Response({"status_code": status, "detail": detail}, status_code=status)


def _confess(request: Request, error: Exception) -> Response[dict[str, Any]]:
    logging.getLogger(__name__).error("%s %r failed", request.method, request.url.path, exc_info=error)
    return Response({"status_code": 500, "detail": "the server failed; its log says why"}, status_code=500)
