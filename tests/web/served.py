"""Servers on loopback, over a log or over a live system that a test moves step by step."""

import json
import random
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import fakeredis

from asound_stream.events import from_frame
from asound_stream.settings import Settings
from asound_stream.store.database import Database
from asound_stream.store.groups import GroupStore
from asound_stream.web import server
from asound_stream.web.live import Live
from asound_stream.web.replayed import Replayed
from tests.receivers import CHECKPOINT, bystanders, copies, lines
from tests.store.journals import Journal, score

TOKEN = "a-token-of-enough-length"
MARKUP = "<img src=x onerror=alert(1)>"
AWKWARD = [MARKUP, "../a/b?c=d&e#f%2F+ g", "名前 😀 עברית", "__proto__", "null", "line\nbreak\x01"]
EVENTS = [*bystanders(), *copies("plain", "ann", "bo", "cy"), *copies(MARKUP, *AWKWARD)]


class Client:
    def __init__(self, url, view):
        self.url, self.view = url, view

    def open(self, path, method="GET", body=None, headers=(), **parameters):
        headers = {"Content-Type": "application/json", **dict(headers)}
        data = body and json.dumps(body).encode()
        request = Request(f"{self.url}{path}?{urlencode(parameters)}", data, headers, method=method)
        try:
            return build_opener(ProxyHandler({})).open(request, timeout=300)
        except HTTPError as refusal:
            return refusal

    def __call__(self, path, method="GET", body=None, *, status=200, headers=(), **parameters):
        with self.open(f"/api/{path}", method, body, headers, **parameters) as response:
            text = response.read()
        assert response.status == status, text
        return json.loads(text or "null")


@contextmanager
def served(view, token=None):
    with server.listen("0", token) as listener, server.serving(view, listener, token) as url:
        yield Client(url, view)


def replayed(events=EVENTS, **settings):
    view = Replayed("a log", Settings.parse(**settings))
    learn(view, events)
    return view


def learn(view, events):
    view.learn_events(from_frame(events, view.settings).events if isinstance(events, list) else events)
    view.checkpoint()


class System:
    def __init__(self, events=EVENTS, shards=1, **settings):
        self.redis, self.database = fakeredis.FakeServer(), Database("redis://127.0.0.1", "asound")
        self.database.client = fakeredis.FakeRedis(server=self.redis)
        self.journal, self.shards = Journal(Settings.parse(**settings)), shards
        self.score(events)
        self.view = Live(self.database)

    def score(self, events, shards=None):
        self.journal.ingest(lines([*events, CHECKPOINT]))
        for shard in shards or range(self.shards):
            score(self.database, self.journal, (shard, self.shards), self.journal.settings)

    def send(self, events, shards=None):
        self.score(events, shards)
        self.view.catch_up()

    def find_groups(self):
        store = GroupStore(self.database, self.journal.settings)
        store.commit(store.apply(self.journal))


def meetings():
    """Three clubs meet in threes. In the first, `ann` and `anne` never come together."""
    clubs = [["ann", "b1", "b2", "b3", "b4"], ["c0", "c1", "c2", "c3", "c4"], ["d0", "d1", "d2", "d3", "d4"]]
    rng, events = random.Random(0), []
    for number in range(300):
        members = [
            rng.choice(["ann", "anne"]) if each == "ann" else each
            for each in rng.sample(clubs[number % 3], 3)
        ]
        events.append({"link": f"meeting {number}", "entities": members})
    return events
