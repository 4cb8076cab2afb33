"""Options that several commands share. Each decorator passes what they add up to, not the flags."""

import functools
import os
import sys
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from asound_stream.errors import BadInput, BadSetting
from asound_stream.scorers import SCORERS
from asound_stream.settings import Settings

Command = Callable[..., Any]

GIVEN = "asound.given_settings"
DEFAULTS = Settings()


def _setting(name: str, help: str, **details: Any) -> Callable[[Command], Command]:
    flag = "--" + name.replace("_", "-")
    return click.option(flag, envvar=f"ASOUND_{name.upper()}", show_envvar=True, help=help, **details)


class Name(click.ParamType):
    """An id or a column. Under an ASCII locale, Python leaves the other bytes of an argument undecoded."""

    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return value.encode(errors="surrogateescape").decode()
        except UnicodeError:
            self.fail(f"{value!a} is not UTF-8", param, ctx)

    def split_envvar_value(self, rv: str) -> list[str]:
        return [name.strip() for name in rv.split(",")]  # click would split at the spaces inside an id


NAME = Name()


SETTINGS_OPTIONS = (
    _setting(
        "scorer",
        f"By default lockstep, career or gaussian, as the events suit. Any of: {', '.join(SCORERS)}.",
        metavar="NAME",
    ),
    _setting(
        "threshold", f"The posterior at which a pair fires; {DEFAULTS.threshold} by default.", type=float
    ),
    _setting("window", "Share an affiliation only within this time, such as 60s.", metavar="DURATION"),
    _setting("retention", "Drop events older than this, such as 30d.", metavar="DURATION"),
    _setting("namespace", f"The population's name; {DEFAULTS.namespace} by default.", metavar="NAME"),
    _setting("ignore_affiliation", "An affiliation to leave out. Repeatable.", type=NAME, multiple=True),
    _setting("ignore_entity", "An entity to leave out. Repeatable.", type=NAME, multiple=True),
    _setting("similarity", "The s of mixed-pairs or the t of gaussian; learned by default.", type=float),
    _setting("min_shared", f"The jobs that a pair must share; {DEFAULTS.min_shared} by default.", type=int),
    _setting("flip", "Count lacking what most entities hold as holding it.", is_flag=True, default=None),
    _setting(
        "subset",
        "Rank on a quarter of the affiliations.",
        type=click.Choice(["rarest", "commonest", "random"]),
    ),
    _setting("config", "A TOML file of settings.", type=click.Path(dir_okay=False, path_type=Path)),
)
LAYOUT_OPTIONS = {
    "entity": ("COLUMN", "The column that holds the entity."),
    "affiliation": ("COLUMN", "The column that holds the affiliation."),
    "link": ("COLUMN", "The column that holds the link, with a row for each member."),
    "time": ("COLUMN", "The column that holds the time."),
    "start": ("COLUMN", "The column that holds the start of a dated stint."),
    "end": ("COLUMN", "The column that holds its end, blank while it is open."),
    "features": ("A,B,C", "The columns that hold numeric features, in a table with a row for each entity."),
    "attributes": ("A,B,C", "The columns that hold attributes, in a table with a row for each entity."),
    "since": ("TIME", "Read only events at or after this time."),
    "until": ("TIME", "Read only events before this time."),
    "encoding": ("NAME", "The text encoding, if not UTF-8, such as cp1252 or utf-16."),
    "separator": ("CHARACTER", "What separates columns, if not a comma, semicolon, tab or bar."),
}
TIME_FORMATS = ("day-first", "month-first", "year-first", "serial", "epoch", "milliseconds")


def settings_options(command: Command) -> Command:
    """Passes `settings`: each from its flag, or else its ASOUND_* variable, or else the --config file."""

    @functools.wraps(command)
    def with_settings(*arguments: Any, config: Path | None, **options: Any) -> Any:
        _refuse_misspelt_variables()
        flags = {name: options.pop(name, None) for name in Settings.__struct_fields__}
        given = _read_config(config) if config else {}
        given |= {name: value for name, value in flags.items() if value not in (None, ())}
        click.get_current_context().meta[GIVEN] = frozenset(given)
        return command(*arguments, settings=Settings.parse(**given), **options)

    for option in reversed(SETTINGS_OPTIONS):
        option(with_settings)
    return with_settings


def given_settings() -> frozenset[str]:
    """The names of the settings that the user gave the running command, in any of the three ways."""
    return click.get_current_context().meta[GIVEN]


def _refuse_misspelt_variables() -> None:
    """Only near misses: other ASOUND_* variables belong to other options, or to Kubernetes."""
    names = [name.upper() for name in Settings.__struct_fields__]
    for variable in os.environ:
        name = variable.removeprefix("ASOUND_")
        if (
            name != variable
            and name not in names
            and (meant := get_close_matches(name.upper(), names, 1, 0.8))
        ):
            raise BadSetting(f"unknown setting {variable}; did you mean ASOUND_{meant[0]}?")


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        given = {key.replace("-", "_"): value for key, value in table.items()}
        Settings.parse(**given)
    except OSError as error:
        raise BadSetting(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise BadSetting(f"{path}: a TOML file must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, BadSetting) as error:
        raise BadSetting(f"{path}: {error}") from None
    return given


def file_options(command: Command) -> Command:
    """Passes `layout` and `skip_bad_rows`."""

    @functools.wraps(command)
    def with_layout(*arguments: Any, **options: Any) -> Any:
        keep_pandas_out_of_arrow()
        from asound_stream.events.layout import Layout

        given = {
            name: value
            for name in (*LAYOUT_OPTIONS, "time_format", "decimal")
            if (value := options.pop(name))
        }
        if given.get("separator") in ("tab", r"\t"):
            given["separator"] = "\t"
        for name in given.keys() & {"attributes", "features"}:
            given[name] = tuple(column.strip() for column in given[name].split(","))
        for name in given.keys() & {"since", "until"}:
            given[name] = _parse_bound(name, given[name], given.get("time_format"))
        return command(*arguments, layout=Layout(**given), **options)

    click.option("--skip-bad-rows", is_flag=True, help="List bad rows and carry on.")(with_layout)
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="How to read features that could mean two things, such as 1,234.",
    )(with_layout)
    click.option(
        "--time-format",
        type=click.Choice(TIME_FORMATS),
        help="How to read times that could mean two things, such as 01/02/2026.",
    )(with_layout)
    for name, (metavar, help) in reversed(LAYOUT_OPTIONS.items()):
        click.option(f"--{name}", type=NAME, metavar=metavar, help=help)(with_layout)
    return with_layout


def _parse_bound(name: str, text: str, time_format: Any) -> int | None:
    from asound_stream.events.times import parse_time
    from asound_stream.files.first_times import refuse_dates_as_seconds

    try:
        time = parse_time(text, time_format)
        if not time_format:
            refuse_dates_as_seconds(time, time)
    except BadInput as error:
        raise BadSetting(f"--{name}: {error}") from None
    return time


class _NoPandas:
    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def keep_pandas_out_of_arrow() -> None:
    """Arrow looks for pandas once, as it builds its first array. Finding it costs a third of a second."""
    import pyarrow

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pyarrow.array([])
    finally:
        sys.meta_path.remove(finder)


format_option = click.option(
    "--format",
    type=click.Choice(["table", "csv", "jsonl"]),
    default=lambda: "table" if sys.stdout.isatty() else "jsonl",
    help="How results are written: a table on a terminal, otherwise JSON Lines.",
)
