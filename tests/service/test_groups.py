import json

from tests.groups.worlds import links, planted

QUICK_FAILOVER = "import asound_agents.transport as transport; transport.SESSION_TIMEOUT = 6"


def test_the_service_publishes_the_changes_of_a_replay_across_a_crash(system, tmp_path):
    events = [{"entity": "p1", "attributes": {"city": "Leeds"}}, *links(planted(), 400), {"checkpoint": True}]
    paths = [tmp_path / f"{name}.jsonl" for name in ("first", "second")]
    for path, part in zip(paths, (events[:200], events[200:]), strict=True):
        path.write_text("\n".join(map(json.dumps, part)))
    expected = {row["id"]: row for row in system.rows_from_file("groups", *map(str, paths), "--changes")}

    def published():
        return {change["id"]: change for change in map(json.loads, system.read_topic("groups"))}

    system.run("send", paths[0])
    worker = system.start_worker(prelude=QUICK_FAILOVER)
    system.wait_until(lambda: system.redis.exists(f"{system.namespace}:groups:chart"))
    worker.kill()
    system.run("send", paths[1])
    system.start_worker(prelude=QUICK_FAILOVER)
    system.wait_until(lambda: len(published()) >= len(expected))

    assert published() == expected
    members = {(row["group"], row["entity"]) for row in system.rows("groups") if row["probability"] > 0.5}
    assert len(members) >= 55 and members <= {(row["group"], row["entity"]) for row in expected.values()}
