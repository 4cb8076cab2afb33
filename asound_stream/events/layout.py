"""How a user's file differs from the plain form."""

import codecs
from typing import Literal

import msgspec

from asound_stream.errors import BadSetting

TimeFormat = Literal["day-first", "month-first", "year-first", "serial", "epoch", "milliseconds"]


class Layout(msgspec.Struct, frozen=True):
    """None leaves a choice to the file: the usual column names, the header's separator, any clear time."""

    entity: str | None = None
    affiliation: str | None = None
    link: str | None = None
    time: str | None = None
    start: str | None = None
    end: str | None = None
    features: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()  # a table with these columns describes its entities
    encoding: str = "utf-8"
    separator: str | None = None
    time_format: TimeFormat | None = None
    decimal: Literal["point", "comma"] | None = None
    since: int | None = None  # microseconds, included
    until: int | None = None  # microseconds, left out

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)  # also refuses codecs that are not for text
        except (LookupError, ValueError):
            raise BadSetting(f"unknown encoding {self.encoding!r}; try cp1252 or utf-16") from None
        if self.separator is not None and not (
            len(self.separator) == 1 and self.separator.isascii() and self.separator not in '"\r\n\0'
        ):
            raise BadSetting(f"the separator is one ASCII character, such as ';'; got {self.separator!r}")
        if self.affiliation and self.link:
            raise BadSetting("give --affiliation or --link, not both")
        if (self.start or self.end) and (self.time or self.link):
            raise BadSetting("--start and --end are for dated stints, which take no --time or --link")
        if self.features and (self.affiliation or self.link or self.start or self.end or self.attributes):
            raise BadSetting("--features goes with no other columns than --entity and --time")
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise BadSetting("--since must be earlier than --until")

    @property
    def narrows_time(self) -> bool:
        return self.since is not None or self.until is not None


USUAL = Layout()
