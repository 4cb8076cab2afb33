import asyncio
import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from asound_stream.alerts import Alert, alert_order
from asound_stream.audit import Audit, Mismatch, OtherModel, Stop
from asound_stream.cli import main
from asound_stream.detector import Detector
from asound_stream.settings import Settings
from asound_stream.store import journal
from asound_stream.store.journal import IdleCheckpoint, SettingsChange
from tests.store.journals import EVENTS, LINES, SETTINGS, Journal, in_batches, score


@pytest.fixture
def written(database):
    written = in_batches()
    score(database, written)
    return written


def verify(written, database, shard=0, **stop):
    return asyncio.run(Audit(written, database, Stop(**stop)).verify(shard))


def test_shards_pass_wherever_each_stands_and_nothing_is_written(database):
    written = in_batches()
    name = score(database, written, (0, 2)).detector.firing_pairs()[0].a
    written.ingest([json.dumps({"forget": name}).encode()])
    written.write(SettingsChange(replace(SETTINGS, threshold=0.999)))
    score(database, written, (0, 2))
    score(database, written[:4], (1, 2))
    before = {key: database.client.dump(key) for key in database.client.scan_iter()}

    assert [verify(written, database, shard).detector.progress.sequence for shard in (0, 1)] == [4002, 2100]
    assert verify(written, database, sequence=4000).detector.progress.sequence == 4000
    assert {key: database.client.dump(key) for key in database.client.scan_iter()} == before


@pytest.mark.parametrize("stop", [{}, {"sequence": 3999}])
def test_the_first_alert_that_differs_is_named(written, database, stop):
    first, second, third, *_ = database.snapshot(0)[1]
    client, keys = database.client, database.keys(0)

    client.hset(keys.alerts, "made-up", msgspec.json.encode(replace(first, id="made-up")))
    with pytest.raises(Mismatch, match=r"made-up .* is stored, but does not follow"):
        verify(written, database, **stop)
    client.hdel(keys.alerts, third.id)
    with pytest.raises(Mismatch, match=rf"{third.id} .* is not stored"):
        verify(written, database, **stop)
    client.hset(keys.alerts, second.id, msgspec.json.encode(replace(second, posterior=0.5)))
    with pytest.raises(Mismatch, match=rf"{second.id} .* is stored with posterior 0.5; the journal gives"):
        verify(written, database, **stop)


def test_an_alert_stored_twice_shows(written, database):
    database.client.xadd("asound:0:stream", {"id": database.snapshot(0)[1][0].id})
    with pytest.raises(Mismatch, match="stored twice"):
        verify(written, database)


def test_old_alerts_leave_once_relayed_and_only_those_may_be_missing(database, monkeypatch):
    monkeypatch.setattr("asound_stream.store.ageing.KEPT", 2)
    settings = Settings.parse(window="60s", retention="4d")
    written = in_batches(settings)
    for end in range(1, len(written) + 1):
        score(database, written[:end])
    head, raised, gone = database.snapshot(0)
    assert (gone, len(raised)) == (0, head.alerts)

    database.mark_relayed(0, head.alerts)
    database.client.set(database.keys(0).notified, 0)
    score(database, written)
    assert database.snapshot(0)[2] == 0  # a notifier has yet to read them

    database.client.set(database.keys(0).notified, head.alerts)
    score(database, written)
    _, kept, gone = database.snapshot(0)
    assert kept == raised[gone:]
    assert 0 < gone < head.alerts
    assert raised[gone - 1].time < kept[-1].time - timedelta(days=4)
    assert verify(written, database).expired == gone
    verify(written, database, sequence=1)

    database.client.xdel("asound:0:stream", f"{gone + 1}-0")
    database.client.hdel("asound:0:alerts", kept[0].id)
    with pytest.raises(Mismatch, match=rf"{kept[0].id} .* is not stored"):
        verify(written, database)


def test_altered_counts_show(written, database):
    head = json.loads(database.client.get("asound:0:head"))
    head["position"]["rejected"] = 7
    database.client.set("asound:0:head", json.dumps(head))
    with pytest.raises(Mismatch, match="rejected = 7; the journal gives 0"):
        verify(written, database)


@pytest.mark.parametrize("stop", [{}, {"sequence": 10}, {"time": datetime(2000, 1, 1, tzinfo=UTC)}])
def test_an_altered_record_shows_even_if_it_changes_no_alert(written, database, stop):
    record = replace(journal.decode(written[5]), oldest=2)
    written[5] = written[5]._replace(value=journal.encode(record))
    with pytest.raises(Mismatch, match="hash chain"):
        verify(written, database, **stop)


def test_another_model_is_not_a_mismatch(database):
    written = in_batches().write(SettingsChange(SETTINGS, model=0))
    score(database, written)
    database.client.delete("asound:0:alerts")
    with pytest.raises(OtherModel, match="model version 0"):
        verify(written, database)


@pytest.mark.parametrize("sequence", [1, 700, 2345])
def test_a_stop_at_a_sequence_gives_the_state_of_that_moment(written, database, sequence):
    replay, detector = verify(written, database, sequence=sequence), Detector(SETTINGS)
    assert replay.alerts() == detector.learn_events(EVENTS[:sequence])
    assert replay.detector.pairs() == detector.pairs()


def test_a_stop_at_a_time_leaves_out_what_was_journalled_later(database):
    written = Journal().ingest(LINES[:3000]).write(IdleCheckpoint(written=datetime(3000, 1, 1, tzinfo=UTC)))
    score(database, written.ingest(LINES[3000:]))
    replay = verify(written, database, time=datetime(2999, 1, 1, tzinfo=UTC))
    assert replay.alerts() == Detector(SETTINGS).learn_events(EVENTS[:3000])


def test_an_export_replays_to_the_same_alerts_unless_a_flag_overrides_it(written, database, tmp_path):
    written.write(SettingsChange(replace(SETTINGS, threshold=0.9999, retention=10 * 86_400_000_000)))
    score(database, written.ingest(LINES[:100]).write(IdleCheckpoint()))

    async def export():
        return b"".join([lines async for lines in Audit(written, database, Stop()).export()])

    def replay(*flags):
        result = CliRunner().invoke(
            main, ["replay", str(tmp_path / "export"), *flags], catch_exceptions=False
        )
        return msgspec.json.Decoder(Alert).decode_lines(result.stdout)

    (tmp_path / "export").write_bytes(asyncio.run(export()))
    stored = database.snapshot(0)[1]
    assert any(alert.sequence == len(LINES) + 1 for alert in stored)
    assert sorted(replay(), key=alert_order) == sorted(stored, key=alert_order)
    tried = asyncio.run(Audit(written, database, Stop()).replay({"threshold": 0.6}).run(written)).alerts()
    assert set(replay("--threshold", "0.6")) == set(tried) != set(stored)


@pytest.mark.parametrize(
    ("given", "cause"), [("1", "must be an object"), ('{"colour": 1}', "unknown setting")]
)
def test_a_bad_settings_line_is_named(given, cause, tmp_path):
    (tmp_path / "export").write_text(f'{{"settings": {given}}}')
    result = CliRunner().invoke(main, ["replay", str(tmp_path / "export")])
    assert result.exit_code == 1
    assert "line 1" in result.stderr and cause in result.stderr


def test_a_trial_lists_the_alerts_that_other_settings_add_and_remove(written, database):
    def ids(settings):
        detector = Detector(settings)
        return {alert.id for alert in detector.learn_events(EVENTS) + detector.checkpoint()}

    actual, tried = ids(SETTINGS), ids(Settings(threshold=0.6))
    changes = asyncio.run(Audit(written, database, Stop()).changes({"threshold": 0.6, "window": None}))
    assert actual != tried
    assert {(change, alert.id) for change, alert in changes} == {
        *(("added", id) for id in tried - actual),
        *(("removed", id) for id in actual - tried),
    }
