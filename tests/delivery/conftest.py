from datetime import timedelta

import fakeredis
import pytest

from asound_stream.delivery import Subscriptions, backup, notifications, outbox, subscriptions, values
from asound_stream.delivery.grouping import Grouping
from asound_stream.delivery.records import Records
from asound_stream.settings import Settings
from asound_stream.store.database import Database
from tests.receivers import CHECKPOINT, SECRET, Receiver, bystanders, lines
from tests.store.journals import Journal, score


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


class Service:
    """The scorers and the notifier taken step by step, with a dict for the compacted topic."""

    def __init__(self, receiver):
        self.database = Database("redis://127.0.0.1", "asound")
        self.redis = self.database.client = fakeredis.FakeRedis(server=fakeredis.FakeServer())
        self.receiver, self.records = receiver, Records(self.database)
        self.subscriptions, self.outbox = Subscriptions(self.database), outbox.Outbox(self.records)
        self.grouping = Grouping(self.records)
        self.journal, self.shards, self.topic, self.ahead = Journal(Settings()), 1, {}, timedelta()
        self.events(bystanders())

    def subscribe(self, url=None, **filters):
        url, filters = url or self.receiver.url, values.Filters(**filters)
        return self.subscriptions.create(url, filters, secret=SECRET, trusted=True).subscription.id

    def score(self, events=()):
        self.journal.ingest(lines([*events, CHECKPOINT]))
        for shard in range(self.shards):
            score(self.database, self.journal, (shard, self.shards), Settings())

    def events(self, events=()):
        self.score(events)
        self.group()

    def group(self):
        self.adopt()
        while self.grouping.has_news() and self.grouping.step():
            pass
        self.save()

    def adopt(self):
        backup.adopt(self.records, {key: value for key, value in self.topic.items() if value})

    def save(self):
        while page := backup.unsaved(self.records):
            self.topic.update(page)
            backup.mark_saved(self.records, page)

    def send(self):
        """What the receiver accepted in this round."""
        start = len(self.receiver.requests)
        for id in self.outbox.backlog()[0]:
            while self.outbox.send_next(id):
                pass
        self.save()
        return [each.event()["data"] for each in self.receiver.requests[start:] if each.status < 300]

    def hear(self, events=()):
        self.events(events)
        return sorted((each["kind"], *each["entities"]) for each in self.send())

    def wait(self, **duration):
        self.ahead += timedelta(**duration)


@pytest.fixture
def service(receiver, monkeypatch):
    service, start = Service(receiver), values.now()
    for module in (notifications, outbox, subscriptions):
        monkeypatch.setattr(module, "now", lambda: start + service.ahead)
    return service
