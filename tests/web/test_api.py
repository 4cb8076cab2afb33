import io
import json
import math
from itertools import combinations, islice

import msgspec
import networkx
import pytest

from asound_stream.detector import Detector
from asound_stream.scorers import SCORERS
from tests.logs import log_for
from tests.receivers import copies
from tests.web.served import AWKWARD, EVENTS, System, learn, meetings, replayed, served


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def pages(api, direction, cursor, limit):
    found = []
    while (page := api("alerts", limit=limit, **{direction: cursor}))["alerts"]:
        assert len(page["alerts"]) <= limit
        found, cursor = found + page["alerts"], page["cursor"]
    return found, page["cursor"]


def streamed(response):
    """Each alert with its id."""
    id = None
    for line in response:
        name, _, value = line.decode().rstrip("\r\n").partition(": ")
        if name == "id":
            id = value
        elif name == "data":
            yield id, json.loads(value)


@pytest.mark.parametrize(
    "scorer", ["lockstep", "mixed-pairs", "jaccard", "career", "jobs", "gaussian", "distance"]
)
def test_every_kind_of_scorer_is_served_as_the_detector_answers(scorer):
    events, detector = log_for(scorer, 1), Detector(scorer=scorer)
    detector.learn_many([*events, {"checkpoint": True}])
    best, top = detector.pairs(1)[0], 10
    with served(replayed(events, scorer=scorer)) as api:
        assert api("status")["alerting"] == SCORERS[scorer].alerts
        assert api("pairs", top=5) == as_json(detector.pairs(5))
        assert api("pairs", of=best.a) == as_json(detector.pairs(of=best.a))
        explanation = api("pair", a=best.b, b=best.a)
        assert explanation == as_json(detector.explain(best.a, best.b))
        assert (explanation["posterior"] is not None) == SCORERS[scorer].alerts
        assert api("rings", top=top)["rings"] == as_json(detector.rings(top=top))
        ring, (expected,) = api("ring", of=best.a, top=top), detector.rings(of=best.a, top=top)
        assert (tuple(ring["entities"]), ring["total"]) == (expected.entities, expected.pairs)
        assert ring["pairs"][0] == as_json(best)
        stints = {
            (each["affiliation"], each["first_sequence"]) for each in api("entity", name=best.a)["stints"]
        }
        shared = [part for part in explanation["parts"] if part["part"] == "shared"]
        assert (
            shared
            and {(part["affiliation"], part["events_a"]["first_sequence"]) for part in shared} <= stints
        )


def test_an_entity_has_its_stints_in_order_with_their_crowds():
    visits = [("ann", "x", 500), ("ann", "y", 100), ("ann", "y", 130), ("bo", "y", 150), ("cy", "y", 900)]
    events = [dict(zip(("entity", "affiliation", "time"), each, strict=True)) for each in visits]
    with served(replayed(events, window=60)) as api:
        first, second = api("entity", name="ann")["stints"]
        assert first == {
            "affiliation": "y",
            "start": "1970-01-01T00:01:40Z",
            "end": "1970-01-01T00:02:10Z",
            "first_sequence": 2,
            "last_sequence": 3,
            "crowd": 2,
            "value": None,
        }
        assert (second["affiliation"], second["crowd"]) == ("x", 1)
        assert api("entity", name="ann", latest=1) == {"entity": "ann", "degree": 2, "stints": [second]}


def test_open_stints_have_no_end_and_features_have_values():
    job = replayed([{"entity": "ann", "affiliation": "x", "start": "2019-04-01"}])
    record = replayed([{"entity": "ann", "features": {"weight": -2.5}}])
    with job.detector() as jobs, record.detector() as records:
        (stint,), (feature,) = jobs.entity("ann").stints, records.entity("ann").stints
    assert (stint.start.year, stint.end) == (2019, None)
    assert (feature.affiliation, feature.value, feature.start) == ("weight", -2.5, None)


def test_search_puts_an_exact_match_first_and_then_the_busiest():
    degrees = {"Anna": 2, "ann": 1, "JOANNE": 3, "a.n": 4, "gone-ann": 5}
    events = [{"entity": name, "affiliation": k} for name, degree in degrees.items() for k in range(degree)]
    with served(replayed([*events, {"forget": "gone-ann"}])) as api:
        assert [each["entity"] for each in api("entities", search="ann")] == ["ann", "JOANNE", "Anna"]
        assert [each["entity"] for each in api("entities", search="a.")] == ["a.n"]
        assert api("entities", search="nobody") == []


@pytest.mark.parametrize("name", AWKWARD)
def test_any_name_can_be_asked_about(api, name):
    assert api("entity", name=name)["entity"] == api("entities", search=name)[0]["entity"] == name
    assert api("ring", of=name)["entities"] == sorted(AWKWARD)
    assert api("pair", a=name, b="ann")["shared"] == 0


def test_graphml_holds_the_rings(api):
    graph = networkx.read_graphml(io.BytesIO(api.open("/api/rings.graphml").read()))
    graph = networkx.relabel_nodes(graph, dict(graph.nodes(data="label")))
    rings = [[name.replace("\x01", "\\x01") for name in AWKWARD], ["ann", "bo", "cy"]]
    assert set(map(frozenset, graph.edges)) == {
        frozenset(pair) for ring in rings for pair in combinations(ring, 2)
    }
    assert (graph.nodes["ann"]["ring"], graph.edges["ann", "bo"]["shared"]) == (2, 12)
    assert math.isclose(graph.edges["ann", "bo"]["log_odds"], api("pair", a="ann", b="bo")["log_odds"])
    assert len(networkx.read_graphml(io.BytesIO(api.open("/api/rings.graphml", of="bo").read()))) == 3


@pytest.mark.parametrize("shards", [0, 1, 3])
def test_pages_hold_each_alert_once_in_either_direction(shards):
    expected = as_json(Detector().learn_many([*EVENTS, {"checkpoint": True}]))
    with served(System(shards=shards).view if shards else replayed()) as api:
        assert len(expected) > 15
        assert pages(api, "after", "", 4)[0] == expected
        assert pages(api, "before", "newest", 4)[0] == expected[::-1]


def test_a_cursor_misses_nothing_from_a_shard_that_lags():
    system = System(shards=2)
    with served(system.view) as api:
        system.send(copies("late", *"pqrst"), shards=[1])
        early, cursor = pages(api, "after", "", 100)
        system.send([])
        late = pages(api, "after", cursor, 100)[0]
        assert late and min(each["sequence"] for each in late) < max(each["sequence"] for each in early)
        assert sorted(each["id"] for each in early + late) == sorted(
            each["id"] for each in api("alerts")["alerts"]
        )


def test_the_stream_resumes_and_then_follows():
    with served(replayed()) as api:
        stored = api("alerts")["alerts"]
        with api.open("/api/alerts/stream") as response:
            first = list(islice(streamed(response), 5))
        with api.open("/api/alerts/stream", headers={"Last-Event-ID": first[-1][0]}, after="0") as response:
            assert response.headers.get_content_type() == "text/event-stream"
            rest = streamed(response)
            assert [alert for _, alert in [*first, *islice(rest, len(stored) - 5)]] == stored
            learn(api.view, copies("new", "di", "ed"))
            assert next(rest)[1]["a"] == "di"


def test_the_feed_groups_alerts_by_ring(api):
    feed = api("feed")
    assert [(len(each["ring"]["entities"]), len(each["alerts"])) for each in feed["stories"]] == [
        (6, 15),
        (3, 3),
    ]
    assert feed["cursor"] is api("feed", limit=18)["cursor"] is None
    assert api("feed", before=api("feed", limit=15)["cursor"])["stories"] == feed["stories"][1:]


@pytest.mark.parametrize("is_live", [False, True])
def test_groups_and_aliases(is_live):
    if is_live:
        (system := System(meetings())).find_groups()
    with served(system.view if is_live else replayed(meetings())) as api:
        (own,) = api("groups", of="c1")
        assert {each["entity"] for each in api("groups", group=own["group"])} == {f"c{k}" for k in range(5)}
        assert api("membership", entity="c1", group=own["group"])["score"] > 0
        (best,) = api("aliases", top=1)
        assert (best["a"], best["b"]) == ("ann", "anne")
        assert math.isclose(api("alias", a="ann", b="anne")["score"], best["score"])


@pytest.mark.parametrize(
    ("path", "parameters", "status", "cause"),
    [
        ("entity", {"name": "nobody"}, 404, "no entity is named 'nobody'"),
        ("entity", {}, 400, "'name'"),
        ("pair", {"a": "ann", "b": "ann"}, 400, "'ann' twice"),
        ("pairs", {"top": 0}, 400, "top: "),
        ("ring", {"of": "other 1"}, 404, "is in no ring"),
        ("alerts", {"after": "1.2"}, 400, "'1.2' is not a cursor"),
        ("alerts/stream", {"after": "x"}, 400, "'x' is not a cursor"),
        ("alerts", {"after": "1", "before": "2"}, 400, "not both"),
        ("membership", {"entity": "ann", "group": 1}, 404, "among the 0 in usable links"),
        ("alias", {"a": "ann", "b": "bo"}, 404, "'ann'"),
        ("subscriptions", {}, 400, "--redis"),
    ],
)
def test_mistakes_are_named(api, path, parameters, status, cause):
    assert cause in api(path, status=status, **parameters)["detail"]


def test_an_empty_log_has_empty_answers():
    with served(replayed([])) as api:
        assert api("status")["health"]["counts"]["entities"] == api("rings")["total"] == 0
        assert (
            api("feed")["stories"] == api("pairs") == api("entities") == api("groups") == api("aliases") == []
        )


def test_the_openapi_document_describes_what_is_returned(api):
    document = api("openapi.json")
    for path, parameters in {"pair": {"a": "ann", "b": "bo"}, "status": {}, "alerts": {}}.items():
        operation = document["paths"][f"/api/{path}"]["get"]
        name = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
        assert document["components"]["schemas"][name]["properties"].keys() == api(path, **parameters).keys()
        assert {each["name"] for each in operation.get("parameters", []) if each["required"]} == set(
            parameters
        )


def test_a_fault_of_the_servers_own_is_logged_and_not_shown(api, monkeypatch, caplog):
    monkeypatch.setattr(api.view, "health", lambda: 1 / 0)
    assert "division" not in api("status", status=500)["detail"]
    assert "ZeroDivisionError" in caplog.text
