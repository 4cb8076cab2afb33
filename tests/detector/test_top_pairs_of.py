import pytest

from asound_stream.detector import Detector
from tests.logs import log_for


@pytest.mark.parametrize("seed", [1, 5])
@pytest.mark.parametrize(
    ("settings", "least_shared"),
    [
        ({"scorer": "lockstep"}, 1),
        ({"scorer": "lockstep", "window": 30}, 1),
        ({"scorer": "career", "min_shared": 1}, 1),
        ({"scorer": "career", "min_shared": 2}, 2),
    ],
)
def test_pruning_keeps_an_entitys_top_pairs_and_changes_no_alert(settings, least_shared, seed):
    events, asked, unasked = log_for(settings["scorer"], seed), Detector(**settings), Detector(**settings)
    compared = 0
    for start in range(0, len(events), 400):
        batch = events[start : start + 400]
        assert asked.learn_many(batch) == unasked.learn_many(batch)
        for entity in sorted({event["entity"] for event in batch})[::8]:
            every = [pair for pair in asked.pairs(None, of=entity) if pair.shared >= least_shared]
            for top in (1, 4):
                assert asked.pairs(top, of=entity) == every[:top]
            compared += len(every) > 1
    assert compared
