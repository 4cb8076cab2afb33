"""What the journal's steps do to a detector and to its past alerts."""

from collections.abc import Iterable

from msgspec.structs import replace

from asound_stream.alerts import FORGOTTEN, Alert
from asound_stream.detector import Detector
from asound_stream.settings import Settings
from asound_stream.store.journal import IdleCheckpoint
from asound_stream.store.reader import Step


def take_step(detector: Detector, step: Step) -> list[Alert]:
    if isinstance(step, IdleCheckpoint):
        return detector.checkpoint()
    return detector.retune(step) if isinstance(step, Settings) else detector.learn_events(step)


def redact(alerts: Iterable[Alert], forgotten: Iterable[tuple[str, int]]) -> list[Alert]:
    """Erase each name from the alerts up to the sequence number at which it was last forgotten."""
    until = dict(sorted(forgotten))

    def shown(name: str, alert: Alert) -> str:
        return FORGOTTEN if alert.sequence <= until.get(name, -1) else name

    return [replace(alert, a=shown(alert.a, alert), b=shown(alert.b, alert)) for alert in alerts]
