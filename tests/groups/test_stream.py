"""Joins and leaves: in memory, through Redis, and from the command line."""

import json

import fakeredis
import pytest
from click.testing import CliRunner

from asound_stream import AsoundError, GroupFinder
from asound_stream.cli import main
from asound_stream.events import from_frame, to_json_lines
from asound_stream.settings import Settings
from asound_stream.store.database import Database
from asound_stream.store.errors import Fenced
from asound_stream.store.groups import GroupStore
from tests.groups.worlds import found_by, id_of, links, mistakes, planted
from tests.store.journals import Journal

BEFORE = planted()
AFTER = [BEFORE[0] - {"p5"}, BEFORE[1], BEFORE[2], BEFORE[3] | {"p5"}]
EVENTS = links(BEFORE, 1000) + links(AFTER, 1000, first=1000)
LAST = {"checkpoint": True}


@pytest.fixture(scope="module")
def followed():
    finder = GroupFinder()
    early = finder.learn_many(EVENTS[:1000])
    return finder, found_by(finder), early, finder.learn_many([*EVENTS[1000:], LAST])


def test_one_who_changes_group_has_moved_and_ids_stay(followed):
    finder, before, _, late = followed
    old, new = id_of(before, BEFORE[0]), id_of(before, BEFORE[3])
    assert found_by(finder) == {id_of(before, was): now for was, now in zip(BEFORE, AFTER, strict=True)}
    assert {(each.state, each.group, each.entity) for each in late} == {
        ("left", old, "p5"),
        ("joined", new, "p5"),
    }
    (move,) = finder.grouping().moves()
    assert (move.entity, move.left, move.joined) == ("p5", old, new)
    assert abs(int(move.link) - 1000) < 150


def test_changes_add_up_to_the_groups(followed):
    finder, _, early, late = followed
    members = set()
    for change in early + late:
        assert ((change.group, change.entity) in members) == (change.state == "left")
        members ^= {(change.group, change.entity)}
    assert members == {(id, entity) for id, group in found_by(finder).items() for entity in group}


def test_a_new_link_has_an_owner_before_any_refit():
    finder = GroupFinder()
    finder.learn_many([*EVENTS[:400], LAST])
    new = {"ours": ["p1", "p2", "p3"], "nobody's": ["p150", "p151", "x"]}
    assert finder.learn_many([{"link": link, "entities": members} for link, members in new.items()]) == []
    assert [finder.owners()[link] for link in new] == [id_of(found_by(finder), BEFORE[0]), None]


def test_retention_bounds_links_names_and_attributes():
    finder = GroupFinder(retention="300s", follow=False)
    finder.learn_one({"entity": "passer-by", "attributes": {"city": "York"}})
    finder.learn_one({"entity": "p1", "attributes": {"city": "Leeds"}})
    finder.learn_many([*EVENTS, LAST])
    assert 300 <= finder.history.names["affiliation"].count <= 360
    assert list(finder.history.descriptions) == ["p1"]
    assert mistakes(found_by(finder), AFTER) <= 2


def test_the_ignored_are_left_out_from_the_start_or_later():
    settings = Settings.parse(ignore_entity="p1", ignore_affiliation="7")
    always, later = GroupFinder(settings, follow=False), GroupFinder(follow=False)
    for finder in (always, later):
        finder.learn_many(EVENTS[:500])
    later.retune(settings)
    for finder in (always, later):
        assert mistakes(found_by(finder), [BEFORE[0] - {"p1"}]) == 0
        assert {"6", "7"} & set(finder.owners()) == {"6"}


def database():
    database = Database("redis://127.0.0.1", "asound")
    database.client = fakeredis.FakeRedis(server=fakeredis.FakeServer())
    return database


def served(database, events, settings, size):
    """Through a store that is loaded afresh for each batch."""
    lines, journal, changes = to_json_lines(from_frame(events, settings).events), Journal(settings), []
    for first in range(0, len(lines), size):
        store = GroupStore(database, Settings())
        store.commit(store.apply(journal.ingest(lines[first : first + size])))
        changes += store.outbox()
        store.empty_outbox()
    return changes


def contents(database):
    read = {b"string": "get", b"hash": "hgetall"}
    client = database.client
    keys = [key for key in client.scan_iter() if not key.endswith((b"head", b"links"))]
    return {key: getattr(client, read[client.type(key)])(key) for key in keys}


def test_batches_restarts_and_queries_change_nothing_and_forgetting_erases():
    described = [{"entity": f"p{number}", "attributes": {"team": number // 12}} for number in range(40)]
    events = [*described, *EVENTS[:300], {"forget": "p7"}]
    events += [event for event in EVENTS[300:450] if "p7" not in event["entities"]]
    settings, finder, expected = Settings.parse(retention="250s"), GroupFinder(retention="250s"), []
    for first in range(0, len(events), 200):
        expected += finder.learn_many(events[first : first + 200])
        finder.groups()
    assert ("left", "p7") in {(each.state, each.entity) for each in expected}

    databases = [database(), database()]
    assert [
        served(each, events, settings, size) for each, size in zip(databases, (97, 5000), strict=True)
    ] == [expected] * 2
    assert contents(databases[0]) == contents(databases[1])
    assert b"asound:groups:owners" in contents(databases[0])
    loaded = GroupStore(databases[0], Settings()).finder
    assert loaded.groups() == finder.groups()
    assert '"p7"' not in str(contents(databases[0])) and "'p7'" not in str(contents(databases[0]))
    assert list(loaded.history.names["entity"].find(["p7"])) == [-1]


def test_a_replaced_worker_is_fenced_and_damage_is_noticed():
    shared, journal = database(), Journal(Settings()).ingest([json.dumps(EVENTS[0]).encode()])
    stale, fresh = (GroupStore(shared, Settings()) for _ in range(2))
    fresh.commit(fresh.apply(journal))
    for write in (stale.empty_outbox, lambda: stale.commit(stale.apply(journal))):
        with pytest.raises(Fenced):
            write()
    shared.client.delete(fresh.keys.links)
    with pytest.raises(AsoundError, match="Redis holds 0"):
        GroupStore(shared, Settings())


def test_the_commands(tmp_path):
    path, people = tmp_path / "links.csv", tmp_path / "people.csv"
    rows = (f"{event['link']},{entity}\n" for event in EVENTS[:500] for entity in event["entities"])
    path.write_text("link,entity\n" + "".join(rows))
    people.write_text("entity,team\n" + "".join(f"p{number},{number // 12}\n" for number in range(99)))

    def run(command, *words):
        result = CliRunner().invoke(main, [command, str(path), *map(str, words)])
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    (membership,) = run("groups", "--of", "p0")
    group = membership["group"]
    assert {row["entity"] for row in run("groups", "--group", group) if row["probability"] > 0.5} == BEFORE[0]
    assert run("groups", "--together", "p1", "p0")[0]["probability"] > 0.99
    assert ("joined", "p0") in {(row["state"], row["entity"]) for row in run("groups", "--changes")}
    (account,) = run("explain", people, "--attributes", "team", "--member", "p0", group, "--groups", 4)
    assert [reason["part"] for reason in account["reasons"]] == ["size", "attributes", "links", "absence"]
    (alias,) = run("aliases", "--top", 1)
    (account,) = run("explain", "--alias", alias["a"], alias["b"])
    assert account["score"] == pytest.approx(alias["score"], abs=1e-5)

    path.write_text("entity,affiliation\nann,x\n")
    assert "no links here" in CliRunner().invoke(main, ["groups", str(path)]).output
