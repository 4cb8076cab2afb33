"""A webhook receiver on loopback, and events that make rings for it to hear of."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook, WebhookVerificationError

SECRET = "whsec_" + "c2VjcmV0" * 4
CHECKPOINT = {"checkpoint": True}


class Request(NamedTuple):
    headers: dict
    body: bytes
    status: int
    verified: dict | None  # on arrival, with SECRET, since a signature expires

    def event(self, secret=SECRET):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """`answer` gives the status and the headers of each response."""

    def __init__(self, answer=lambda: (204, {})):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}/hook/t0ken"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, *request):
        """Senders get killed in mid-request."""

    def accepted(self):
        """The notifications that it took, by id. It drops repeats, as receivers should."""
        events = (request.verified for request in list(self.requests) if request.status < 300)
        return {event["id"]: event["data"] for event in events}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(size := int(self.headers["content-length"]))
        if len(body) < size:
            return
        status, headers = self.server.answer()
        request = Request({name.lower(): value for name, value in self.headers.items()}, body, status, None)
        with suppress(WebhookVerificationError):
            request = request._replace(verified=request.event())
        self.server.requests.append(request)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *line):
        pass


def bystanders(count=400):
    return [{"entity": f"other {n}", "affiliation": f"{n}/{k}"} for n in range(count) for k in range(2)]


def copies(topic, *names):
    """Events in which the entities all do the same twelve things."""
    return [{"entity": name, "affiliation": f"{topic}:{k}"} for k in range(12) for name in names]


def lines(events):
    return [json.dumps(event).encode() for event in events]
