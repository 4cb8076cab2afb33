import hashlib
import json
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import networkx
import pytest
from fakeredis import TcpFakeServer

from asound_stream.store.database import Database
from tests.receivers import copies, lines
from tests.test_commands import asound
from tests.web.served import EVENTS, MARKUP, Client, System


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log.jsonl").write_bytes(b"\n".join(lines(EVENTS)))
    return path


@contextmanager
def running(*words):
    command = [sys.executable, "-m", "asound_stream", *words, "--listen", "0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search(r"http://\S+", line.decode()))
            )
            yield process, Client(url, None)
        finally:
            process.terminate()
    assert process.returncode == 0


def eventually(condition):
    """The test's own time limit ends a wait that would not end."""
    while not condition():
        time.sleep(0.05)


def test_serve_answers_while_it_reads_and_stops_with_a_stream_open():
    with running("serve", "-") as (process, api):
        process.stdin.write(b"\n".join([*lines(EVENTS), b""]))
        process.stdin.flush()
        eventually(lambda: api("status")["health"]["counts"]["sequence"] == len(EVENTS))
        assert api("status")["health"]["state"] == "reading"
        process.stdin.write(b"\n".join(lines(copies("new", "di", "ed"))))
        process.stdin.close()
        eventually(lambda: api("status")["health"]["state"] == "complete")
        assert api("rings")["total"] == 3
        stream = api.open("/api/alerts/stream")
    stream.close()


def test_serve_follows_a_live_system_and_trusts_destinations_when_told():
    with TcpFakeServer(("127.0.0.1", 0)) as store:
        store.daemon_threads, url = True, f"redis://127.0.0.1:{store.server_address[1]}"
        threading.Thread(target=store.serve_forever, daemon=True).start()
        system = System()
        system.database = Database(url, "asound")
        system.score([])
        with running("serve", "--redis", url, "--trust-destinations") as (_, api):
            assert api("rings")["total"] == 2
            system.score(copies("new", "di", "ed"))
            eventually(lambda: api("rings")["total"] == 3)
            assert api("subscriptions", "POST", {"url": api.url}, status=201)["subscription"]["trusted"]
        store.shutdown()


def test_the_demo_streams_into_the_console():
    with running("demo", "--serve") as (_, api):
        eventually(lambda: api("status")["health"]["counts"]["sequence"])
        assert api("status")["settings"]["window"] == "1m"


def test_a_bad_file_stops_the_server_with_its_place(log):
    log.write_text('{"entity": "ann", "affiliation": "x"}\n{"entity": 1.5}\n')
    command = [sys.executable, "-m", "asound_stream", "serve", log, "--listen", "0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.search(r"Error: .*log.jsonl\D+2", result.stderr) and "Traceback" not in result.stderr


def test_the_report_ties_the_alerts_to_the_input_and_the_settings(log, tmp_path):
    options = "--threshold", "0.987", "--encoding", "utf-8-sig", "--report", tmp_path / "report.html"
    alerts = [json.loads(line) for line in asound("replay", log, *options).stdout.splitlines()]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert hashlib.sha256(log.read_bytes()).hexdigest() in page
    assert "<th>threshold<td>0.987" in page and "<th>encoding<td>utf-8-sig" in page
    assert alerts and all(alert["id"] in page for alert in alerts)
    assert MARKUP not in page and "&lt;img src=x" in page


def test_a_report_that_cannot_be_right_is_refused_before_the_replay(log, tmp_path):
    for source, report, cause in [
        (log, log, "is an input"),
        ("-", tmp_path / "report.html", "needs files"),
        (log, tmp_path / "missing" / "report.html", "no folder"),
    ]:
        result = asound("replay", source, "--report", report, status=1)
        assert cause in result.stderr and not result.stdout


def test_rings_export_as_graphml_even_for_a_scorer_that_only_ranks(log, tmp_path):
    asound("rings", log, "--scorer", "jaccard", "--top", 18, "--graphml", tmp_path / "rings.graphml")
    graph = networkx.read_graphml(tmp_path / "rings.graphml")
    assert sorted(map(len, networkx.connected_components(graph))) == [3, 6]
    assert [data for *_, data in graph.edges(data=True)] == [{"score": 1.0, "shared": 12}] * 18
