"""HTTP for Prometheus and for an orchestrator's probes."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from asound_stream.errors import AsoundError


@asynccontextmanager
async def serve(host: str, port: int, holding_up: Callable[[], list[str]]) -> AsyncIterator[None]:
    async def health(request: web.Request) -> web.Response:
        return web.Response(text="alive\n")  # a worker that fails exits

    async def readiness(request: web.Request) -> web.Response:
        if causes := holding_up():
            return web.Response(status=503, text=f"waiting for {' and '.join(causes)}\n")
        return web.Response(text="ready\n")

    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler())
    app.router.add_get("/healthz", health)
    app.router.add_get("/readyz", readiness)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        raise AsoundError(f"cannot serve metrics at {host}:{port}: {error.strerror}") from None
    try:
        yield
    finally:
        await runner.cleanup()
