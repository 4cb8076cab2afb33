"""Who may call the server, and what its pages may load."""

import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

import msgspec
from litestar import MediaType
from litestar.datastructures import Headers
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"require-trusted-types-for 'script'",  # so a browser refuses to parse any string as markup
    ),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def guarded(app: ASGIApp, token: str | None) -> ASGIApp:
    """Checks the host of every request, and gives every response the headers."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        # A site can point its own name at 127.0.0.1, but cannot change the Host header or know a token.
        if scope["type"] == "http" and not token and not is_loopback(_host(Headers.from_scope(scope))):
            refusal = _refusal(403, "without a token, this server answers only to localhost")
            return await refusal(scope, receive, send_with_headers)
        return await app(scope, receive, send_with_headers)

    return guard


def private(app: ASGIApp, token: str | None) -> ASGIApp:
    """For the routes that hold data. The console's own files hold none."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        headers, answer = Headers.from_scope(scope), app
        if _is_from_another_site(headers):
            answer = _refusal(403, "another site's page may not call this server")
        elif token and not _bears(headers, token):
            answer = _refusal(401, "give the server's token, as Authorization: Bearer TOKEN")
        await answer(scope, receive, send)

    return guard


def _host(headers: Headers) -> str:
    try:
        return urlsplit("//" + headers.get("host", "")).hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site over HTTPS and to loopback, and otherwise Origin on whatever writes."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())


def _refusal(status: int, why: str) -> ASGIResponse:
    return ASGIResponse(
        body=msgspec.json.encode({"status_code": status, "detail": why}),
        status_code=status,
        media_type=MediaType.JSON,
        headers={"WWW-Authenticate": "Bearer"} if status == 401 else {},
    )
