"""Listening. The server has a thread of its own, and leaves the caller's to feed the view."""

import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from asound_stream.errors import BadSetting
from asound_stream.web.app import create_app
from asound_stream.web.guard import is_loopback
from asound_stream.web.view import View

TOKEN = "ASOUND_TOKEN"  # never a flag, which anyone could read from the list of processes


def listen(address: str, token: str | None) -> socket.socket:
    """`address` is [HOST:]PORT."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not re.fullmatch("[0-9]{1,5}", port) or int(port) > 65_535:
        raise BadSetting(f"--listen takes [HOST:]PORT; got {address!r}")
    if token and not re.fullmatch("[!-~]{16,}", token):
        raise BadSetting(f"{TOKEN} is 16 or more ASCII characters with no spaces; try `openssl rand -hex 16`")
    if not token and not is_loopback(host):
        raise BadSetting(f"other machines can reach {host}, so set {TOKEN}; try `openssl rand -hex 16`")
    try:
        return socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise BadSetting(
            f"cannot listen on {address}: {error.strerror}; choose another with --listen"
        ) from None


@contextmanager
def serving(view: View, listener: socket.socket, token: str | None) -> Iterator[str]:
    """Yields the console's URL."""
    # Or a small response waits 40 ms for an acknowledgement: asyncio sets this only on sockets that it made.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # No access log, since URLs hold names.
    config = uvicorn.Config(
        create_app(view, token), log_config=None, access_log=False, ws="none", lifespan="off"
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    host, port = listener.getsockname()[:2]
    try:
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        for connection in list(server.server_state.connections):  # a stream of alerts would never end
            connection.loop.call_soon_threadsafe(connection.transport.close)
        server.should_exit = True
        thread.join(5)
