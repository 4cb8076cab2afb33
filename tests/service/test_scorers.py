"""The other kinds of input, with the scorer left to the first event."""

import base64
import json

import pytest

from asound_stream import worlds
from asound_stream.events import to_json_lines
from tests.service.test_worker import CHECKPOINT, QUICK_FAILOVER

STRAY = b'{"entity": "a", "affiliation": "x"}'
NEVER_IDLE = f"{QUICK_FAILOVER}\nimport asound_agents.scoring as s; s.IDLE = 1e9"
# Alice and Bob go from one office to the other; Carol and Dave never leave the first.
MOVES = [
    json.dumps({"entity": name, "affiliation": office, "start": start, "end": end}).encode()
    for names, office, start, end in (
        (("alice", "bob", "carol", "dave"), "first", "2001-01-01", "2003-01-01"),
        (("alice", "bob"), "second", "2003-01-02", "2005-01-01"),
    )
    for name in names
]


@pytest.mark.parametrize(
    ("world", "scorer", "other", "extra"),
    [(worlds.careers, "career", "prob", MOVES), (worlds.gaussian, "gaussian", "gaussian-robust", [])],
    ids=["dated stints", "features"],
)
def test_a_worker_gives_the_alerts_of_a_replay_across_a_restart(
    system, tmp_path, world, scorer, other, extra
):
    lines = to_json_lines(world(3000, seed=1, tied=0.05)[0]) + extra
    log, half, rest = (tmp_path / name for name in ("log", "half", "rest"))
    for path, part in ((log, lines), (half, lines[:1800]), (rest, [*lines[1800:], CHECKPOINT])):
        path.write_bytes(b"\n".join(part))
    expected = system.replay(log)
    assert min(alert["sequence"] for alert in expected) < 1800 < max(alert["sequence"] for alert in expected)

    system.run("send", half)
    worker = system.start_worker(prelude=NEVER_IDLE)
    system.wait_until(lambda: system.accounted_for() == 1800 and system.ingested())
    worker.kill()
    assert f"built with scorer {scorer}" in system.run("worker", "--scorer", other, exit_code=1).stderr

    system.publish([STRAY])  # the first that the new worker sees
    system.run("send", rest)
    system.start_worker(*(["--scorer", scorer] if not extra else []), prelude=NEVER_IDLE)
    system.wait_for_events(len(lines) + 2)
    assert system.rows("alerts") == expected
    assert f"all {len(expected)} alerts" in system.run("audit").stdout
    (reject,) = map(json.loads, system.read_topic("rejects"))
    assert base64.b64decode(reject["base64"]) == STRAY and scorer in reject["reason"]

    if extra:
        move = json.loads(system.redis.hget(f"{system.namespace}:0:transitions", '["first","second"]'))
        people = {json.loads(line)["entity"] for line in lines}
        assert (move["p"], move["w"]) == pytest.approx((4 / len(people), 2 / 4))


@pytest.mark.parametrize("system", ["mock"], indirect=True)
@pytest.mark.parametrize(
    "flags", [("--scorer", "jaccard"), ("--scorer", "mixed-pairs", "--subset", "rarest")]
)
def test_a_worker_refuses_settings_that_only_rank(system, flags):
    assert "only ranks pairs" in system.run("worker", *flags, exit_code=1).stderr
