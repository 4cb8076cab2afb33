import subprocess
import sys
from datetime import timedelta

import click
import pytest
from click.testing import CliRunner

from asound_stream import BadSetting
from asound_stream.cli.options import file_options, format_option, given_settings, settings_options
from asound_stream.files import Layout
from asound_stream.settings import Settings, format_duration, parse_duration


@click.command()
@settings_options
@file_options
@format_option
def show(**passed):
    return passed | {"given": given_settings()}


def run(*words, **variables):
    return (
        CliRunner()
        .invoke(show, words, env=variables, standalone_mode=False, catch_exceptions=False)
        .return_value
    )


@pytest.mark.parametrize(
    ("value", "microseconds"),
    [
        ("60s", 60 * 10**6),
        (60, 60 * 10**6),
        ("1.5h", 5_400 * 10**6),
        ("250ms", 250_000),
        (timedelta(0, 0, 1), 1),
    ],
)
def test_durations(value, microseconds):
    assert parse_duration("window", value) == microseconds
    assert parse_duration("window", format_duration(microseconds)) == microseconds


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"windw": "60s"}, "unknown setting 'windw'"),
        ({"window": "-1s"}, "a number and a unit"),
        ({"window": "1M"}, "a number and a unit"),
        ({"threshold": 95}, "from 0.5"),
        ({"threshold": "high"}, "threshold"),
        ({"scorer": "lockstop"}, "unknown scorer"),
        ({"namespace": "a b"}, "namespace takes"),
        ({"ignore_entity": 1.5}, "text or whole numbers"),
    ],
)
def test_a_bad_setting_is_refused(given, cause):
    with pytest.raises(BadSetting, match=cause):
        Settings.parse(**given)


def test_defaults():
    expected = {"settings": Settings(), "layout": Layout(), "skip_bad_rows": False, "format": "jsonl"}
    assert run() == expected | {"given": set()}


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path):
    config = tmp_path / "asound.toml"
    config.write_text('\ufeffwindow = "1s"\nretention = "1d"\nignore-entity = ["b", 7]\n', encoding="utf-8")
    variables = {
        "ASOUND_WINDOW": "2s",
        "ASOUND_RETENTION": "2d",
        "ASOUND_IGNORE_AFFILIATION": "head office, x",
    }
    passed = run("--config", str(config), "--window", "3s", **variables)
    expected = {
        "window": "3s",
        "retention": "2d",
        "ignore_entity": ["7", "b"],
        "ignore_affiliation": ["head office", "x"],
    }
    assert passed["settings"] == Settings.parse(**expected)
    assert passed["given"] == set(expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"windw = 1", "unknown setting"), (b"window = 60s", "line 1"), (b"# \xeb", "UTF-8")],
)
def test_a_bad_file_is_named(content, cause, tmp_path):
    (tmp_path / "asound.toml").write_bytes(content)
    with pytest.raises(BadSetting, match=f"asound.toml: .*{cause}"):
        run("--config", str(tmp_path / "asound.toml"))


def test_a_misspelt_variable_is_refused():
    assert run(ASOUND_SERVICE_HOST="asound")["settings"] == Settings()
    with pytest.raises(BadSetting, match="did you mean ASOUND_THRESHOLD"):
        run(ASOUND_TRESHOLD="0.9")


def test_file_options():
    passed = run(
        "--entity", "who", "--separator", "tab", "--time-format", "day-first", "--since", "02/01/1970"
    )
    assert passed["layout"] == Layout(
        entity="who", separator="\t", time_format="day-first", since=86_400 * 10**6
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--encoding klingon", "unknown encoding"),
        ("--encoding hex", "unknown encoding"),
        ("--separator ::", "one ASCII character"),
        ("--since 2026", "--since: .* a year"),
        ("--since 2026-02-01 --until 2026-01-01", "earlier than"),
        ("--affiliation a --link b", "not both"),
    ],
)
def test_bad_file_options(words, cause):
    with pytest.raises(BadSetting, match=cause):
        run(*words.split())


def test_the_command_line_loads_only_what_it_needs():
    script = """
import sys
from asound_stream.cli import options
assert not {"pyarrow", "numpy", "numba"} & set(sys.modules)
options.keep_pandas_out_of_arrow()
from asound_stream import files, settings
(batch,) = files.read(["-"], settings.Settings(), files.Layout())
assert batch.blank == 1 and "pandas" not in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", script], input=b"entity,affiliation,time\na,x,1\nb,,2\n", check=True
    )
