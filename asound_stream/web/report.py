"""One self-contained page about a replay, for an auditor."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2
from msgspec.structs import asdict

from asound_stream.alerts import Alert, moment_of
from asound_stream.detector import Detector
from asound_stream.errors import BadInput, BadSetting
from asound_stream.events.layout import USUAL, Layout
from asound_stream.files.output import printable
from asound_stream.settings import MODEL_VERSION


class Input(NamedTuple):
    path: str
    size: int
    sha256: str

    @classmethod
    def of(cls, path: str) -> "Input":
        if not Path(path).is_file():
            raise BadSetting(f"--report gives each input's hash, so it needs files; {path} is not one")
        try:
            with Path(path).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                return cls(path, file.tell(), digest)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}") from None


class Report:
    """Made before the replay, so that a mistake shows at once, and written after it."""

    def __init__(self, path: Path, files: Sequence[str]) -> None:
        self.path, self.inputs = path, [Input.of(file) for file in files]
        self.alerts: list[Alert] = []
        if path.exists() and any(map(path.samefile, files)):
            raise BadSetting(f"--report would overwrite {path}, which is an input")
        if not path.parent.is_dir():
            raise BadSetting(f"--report: there is no folder {path.parent}")

    def write(self, detector: Detector, rejected: int, layout: Layout) -> None:
        for each in self.inputs:
            if Input.of(each.path) != each:
                raise BadInput(f"{each.path} changed while it was read, so no report was written")
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        pages.filters |= {"name": printable, "count": "{:,}".format}
        page = pages.get_template("report.html").stream(
            version=version("asound-stream"),
            model=MODEL_VERSION,
            inputs=self.inputs,
            settings=detector.settings.described() | {"scorer": detector.progress.scorer} | _unusual(layout),
            detector=detector,
            rejected=rejected,
            rings=detector.rings(),
            alerts=self.alerts,
        )
        try:
            page.dump(str(self.path), "utf-8")
        except OSError as error:
            raise BadSetting(f"--report: {self.path}: {error.strerror}") from None


def _unusual(layout: Layout) -> dict[str, object]:
    """The options that changed how the files were read."""
    given = {name: value for name, value in asdict(layout).items() if value != getattr(USUAL, name)}
    return given | {name: moment_of(given[name]) for name in ("since", "until") if name in given}
