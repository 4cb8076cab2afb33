from asound_stream.errors import AsoundError


class Unavailable(AsoundError):
    """Kafka or Redis cannot serve just now. A worker waits; a command gives up."""

    def __init__(self, dependency: str, address: str, cause: str) -> None:
        super().__init__(f"{dependency} at {address} is unavailable: {cause}")
        self.dependency = dependency


class Fenced(Exception):
    """The stored state is not the one that this worker built on: another took over, or Redis lost data."""
