"""Mistakes that a user can put right. The command line prints them without a traceback."""


class AsoundError(Exception):
    """The message names the place and the cause."""


class BadInput(AsoundError, ValueError):
    """An event, a file or a query that cannot be used."""


class UnknownEntity(BadInput):
    """A query names an entity that has no stint."""


class BadSetting(AsoundError, ValueError):
    """A setting that is unknown or out of range."""
