import pyarrow as pa
from asound_agents.drift import DriftWatch

from asound_stream.worlds import social


def test_a_steady_stream_is_quiet_and_a_stuck_affiliation_is_reported(caplog):
    events, watch = social(300_000, seed=3)[0], DriftWatch()
    for start in range(0, 200_000, 700):
        watch.watch(events.slice(start, 700))
    assert caplog.messages == []

    stuck = pa.array(["unknown"] * 300_000, pa.large_string())
    watch.watch(events.set_column(2, "affiliation", stuck))
    assert set(caplog.messages) == {"affiliation variety has drifted"}
