"""The commands that work on files."""

import csv
import io
import json
import math
import os
import signal
import subprocess
import sys

import msgspec
import pytest
from click.testing import CliRunner

from asound_stream import Detector
from asound_stream.cli import main
from tests.detector.test_detector import bystanders, lockstep
from tests.logs import small_log

ASOUND = [sys.executable, "-m", "asound_stream"]
EVENTS = small_log(5, size=4000)


def asound(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def as_csv(events):
    return "entity,affiliation,time\n" + "".join(
        "{entity},{affiliation},{time}\n".format(**each) for each in events
    )


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.csv").write_text(as_csv(EVENTS))
    return path


def test_replay_prints_the_detectors_alerts_and_accounts_for_every_row(log):
    detector, result = Detector(window=30), asound("replay", log, "--window", "30s")
    alerts = detector.learn_many([*EVENTS, {"checkpoint": True}])
    assert result.stdout_bytes == msgspec.json.Encoder().encode_lines(alerts) != b""
    repeated = detector.progress.repeated
    assert (
        f"{len(EVENTS):,} read: {len(EVENTS) - repeated:,} applied, {repeated:,} repeated, 0 rejected."
        in result.stderr
    )


def test_several_files_are_one_stream(log, tmp_path):
    for name, events in (("1.csv", EVENTS[:999]), ("2.csv", EVENTS[999:])):
        (tmp_path / name).write_text(as_csv(events))
    assert asound("replay", tmp_path / "1.csv", tmp_path / "2.csv").stdout == asound("replay", log).stdout


def test_a_bad_row_stops_the_run_after_the_alerts_before_it_unless_skipped(log):
    log.write_text(as_csv(bystanders() + lockstep("ann", "bo")) + "cy,x,never\ncy,y,5\n")
    stopped = asound("replay", log, "--format", "csv", status=1)
    assert [row["a"] for row in rows_of(stopped)] == ["ann"]
    assert "log.csv line 914" in stopped.stderr
    skipped = asound("replay", log, "--skip-bad-rows").stderr
    assert "log.csv line 914" in skipped
    assert "914 read: 913 applied, 0 repeated, 1 rejected." in skipped


def test_with_no_alert_replay_prints_a_header_and_the_closest_pairs(log):
    log.write_text(as_csv(bystanders() + lockstep("ann", "bo", gap=1)))
    result = asound("replay", log, "--window", "60s", "--format", "csv")
    assert result.stdout.startswith("id,state,a,b,posterior,log_odds,sequence,time,")
    assert rows_of(result) == []
    assert "ann and bo" in result.stderr
    assert "one occasion" in result.stderr


def test_pairs_rings_and_explain_agree(log):
    pairs = rows_of(asound("pairs", log, "--window", 30, "--top", 3, "--format", "csv"))
    best, of = pairs[0], ("--window", 30, "--pair", pairs[0]["b"], pairs[0]["a"])
    parts = rows_of(asound("explain", log, *of, "--format", "csv"))
    assert len(pairs) == 3
    assert math.fsum(float(part["adds"]) for part in parts) == pytest.approx(float(best["score"]))
    for part in parts[1 : 1 + int(best["shared"])]:
        for end in "ab":
            event = EVENTS[int(part[f"first_sequence_{end}"]) - 1]
            assert (event["entity"], event["affiliation"]) == (best[end], part["affiliation"])
    assert json.loads(asound("explain", log, *of).stdout)["score"] == float(best["score"])
    assert "more alike than chance explains" in asound("explain", log, *of, "--format", "table").stdout
    ring = rows_of(asound("rings", log, "--window", 30, "--of", best["a"], "--format", "csv"))
    assert {best["a"], best["b"]} <= {row["entity"] for row in ring}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["explain", "--pair", "e0", "nobody"], "no entity is named 'nobody'"),
        (["explain", "--pair", "e0", "e0"], "two entities"),
        (["replay", "--scorer", "jaccard"], "only rank"),
        (["replay", "--scorer", "career"], "career"),
        (["pairs", "--similarity", "0.3"], "similarity does not apply to lockstep"),
        (["pairs", "--flip"], "flip does not apply"),
    ],
)
def test_a_mistake_gets_a_message(log, words, message):
    assert message in asound(*words, log, status=1).stderr


def test_a_pipe_gets_each_alert_as_its_line_arrives_and_an_interrupt_is_quiet():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*ASOUND, "replay", "-"], text=True, **pipes) as process:
        process.stdin.write(as_csv(bystanders() + lockstep("ann", "bo", items=3)))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["sequence"] == 906
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert "Traceback" not in process.stderr.read()


def test_a_closed_pipe_is_quiet(log):
    with subprocess.Popen(
        [*ASOUND, "pairs", log, "--all"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_names_in_arguments_are_utf8_under_an_ascii_locale(tmp_path):
    (people := tmp_path / "people.csv").write_text("entity,città\nZoë,Zürich\n", encoding="utf-8")
    (log := tmp_path / "log.csv").write_text("entity,affiliation\nZoë,x\nbo,x\nÅsa,x\n", encoding="utf-8")
    words = ["pairs", people, log, "--attributes", "città", "--of", "Zoë", "--ignore-entity", "Åsa"]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    pair = json.loads(subprocess.check_output([*ASOUND, *words], env=os.environ | locale))
    assert (pair["a"], pair["b"]) == ("Zoë", "bo")
    assert "is not UTF-8" in asound("pairs", log, "--of", "Zo\udceb", status=2).stderr


def test_the_demo_catches_rings_and_its_saved_log_replays(tmp_path):
    saved = tmp_path / "demo.jsonl"
    shown = asound("demo", "--events", 20_000, "--save", saved).stdout
    fired = [
        row
        for row in rows_of(asound("replay", saved, "--window", "60s", "--format", "csv"))
        if row["state"] == "firing"
    ]
    assert f"The first of {len(fired)} alerts" in shown
    assert fired[0]["a"] in shown
    assert "File exists" in asound("demo", "--events", 1000, "--save", saved, status=1).stderr
