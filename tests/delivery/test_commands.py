import json

import pytest
from click.testing import CliRunner

from asound_stream.cli import main
from asound_stream.delivery import outbox
from asound_stream.store import database
from tests.receivers import SECRET, bystanders, copies, lines


def run(*arguments, exit_code=0, **options):
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False, **options)
    assert result.exit_code == exit_code, result.output
    return result.stderr if exit_code else [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def subscriptions(service, monkeypatch):
    monkeypatch.setattr(database, "Database", lambda *_: service.database)
    return lambda *arguments, **options: run("subscriptions", *arguments, "--redis", "unused", **options)


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(b"\n".join(lines(bystanders() + copies("x", *"abcde") + copies("y", *"fg"))))
    return path


def test_a_subscriptions_life(subscriptions, service, receiver):
    (added,) = subscriptions("add", "-", "--watch", "ann", "--kind", "firing", input=receiver.url + "\n")
    id = added["id"]
    subscriptions("test", id)
    assert receiver.requests.pop().event(added["secret"])["type"] == "asound.test"
    subscriptions("silence", id, "2h")
    (listed,) = subscriptions("list")
    assert (listed["entities"], listed["kinds"]) == (["ann"], ["firing"])
    assert added["secret"] not in str(listed)

    service.events(copies("x", "ann", "bo"))
    (delivery,) = subscriptions("deliveries")
    assert delivery["state"] == "silenced"
    subscriptions("redeliver", delivery["id"])
    service.outbox.send_next(id)
    assert subscriptions("deliveries", id)[0]["state"] == "delivered"

    receiver.answer = lambda: (404, {})
    assert "HTTP 404" in subscriptions("test", id, exit_code=1)
    subscriptions("remove", id)
    assert "no such subscription" in subscriptions("test", id, exit_code=1)


def test_marks(subscriptions):
    subscriptions("mark", "known", "--pair", "bo", "ann", "--note", "twins")
    assert [(each["a"], each["b"], each["note"]) for each in subscriptions("marks")] == [
        ("ann", "bo", "twins")
    ]
    subscriptions("unmark", "--pair", "ann", "bo")
    assert "has no mark" in subscriptions("unmark", "--pair", "ann", "bo", exit_code=1)


def test_replay_tells_of_each_ring_through_failures(log, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_DELAY", 0.001)
    receiver.answer = lambda: (200 if len(receiver.requests) % 2 else 500, {})
    assert run("replay", log, "--notify", receiver.url, "--secret", SECRET) == run("replay", log)
    latest = {each["ring"]: "".join(each["entities"]) for each in receiver.accepted().values()}
    assert sorted(latest.values()) == ["abcde", "fg"]


def test_replay_fails_if_it_cannot_deliver(log, receiver, monkeypatch):
    monkeypatch.setattr(outbox, "FIRST_DELAY", 0.001)
    receiver.answer = lambda: (500, {})
    assert "needs a secret" in run("replay", log, "--notify", receiver.url, exit_code=1)
    failure = run("replay", log, "--notify", receiver.url, "--secret", SECRET, exit_code=1)
    assert "at attempt 8: HTTP 500" in failure
    assert "t0ken" not in failure
