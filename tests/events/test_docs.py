import re
import tomllib
from pathlib import Path

from asound_stream.events import Kind, from_messages
from asound_stream.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs" / "events.md").read_text(encoding="utf-8")


def example(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_examples_of_stints_and_features_are_accepted():
    _, *others = re.findall("```json\n(.*?)```", PAGE, re.DOTALL)
    kinds = [from_messages([each.encode()], Settings()).events["kind"].to_pylist() for each in others]
    assert kinds == [[Kind.STINT] * 2, [Kind.FEATURES]]


def test_the_example_events_are_accepted_under_the_example_settings():
    settings = Settings.parse(**tomllib.loads(example("toml")))
    batch = from_messages([example("json").encode()], settings)
    assert (settings.window, batch.rejects) == (60_000_000, [])
    assert batch.events["entity"].to_pylist() == ["ann", "ann", "bo", "cy", "ann", None]
