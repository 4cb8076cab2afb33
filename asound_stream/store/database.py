"""A namespace in Redis, and its alerts and state as anyone may read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import hiredis
import msgspec
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from asound_stream.alerts import Alert, Pair
from asound_stream.errors import AsoundError, BadSetting
from asound_stream.store.errors import Unavailable
from asound_stream.store.head import COUNTS, FORMAT, Head, Layout

if TYPE_CHECKING:
    from asound_stream.detector import Detector

PAGE = 1000  # alerts
decode_alert = msgspec.json.Decoder(Alert).decode
decode_pair = msgspec.json.Decoder(Pair).decode


class Keys(NamedTuple):
    """One shard's keys, which docs/service.md describes."""

    head: str
    stints: str
    crowds: str
    degrees: str
    transitions: str
    pairs: str
    alerts: str
    stream: str
    relayed: str
    notified: str
    forgotten: str


class StoredAlert(NamedTuple):
    number: int  # counts a shard's alerts from 1, and is the same after a rebuild
    alert: Alert
    oldest: int  # the timestamp of the earliest message in the commit that stored it; 0 if none


class Packer:
    """redis-py converts each argument in Python first, which is most of the cost of a large commit."""

    def pack(self, command: str, *arguments: Any) -> list[bytes]:
        words: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(words)]


class Database:
    def __init__(self, url: str, namespace: str) -> None:
        try:
            # No hidden retries: whoever repeats a commit must compare the head again.
            self.client: Any = redis.Redis.from_url(
                url,
                retry=Retry(NoBackoff(), 0),
                socket_connect_timeout=5,
                socket_timeout=60,
                command_packer=Packer(),
            )
        except ValueError:  # whose message may quote the password
            raise BadSetting("a Redis URL looks like redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]") from None
        options = self.client.get_connection_kwargs()
        self.address = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
        self.namespace = namespace
        self.layout_key = f"{namespace}:layout"

    def keys(self, shard: int) -> Keys:
        return Keys(*(f"{self.namespace}:{shard}:{name}" for name in Keys._fields))

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Tell failures that pass from those that need a person."""
        try:
            yield
        except exceptions.RedisError as error:
            cause = str(error).rpartition("caused error: ")[2]  # what comes before quotes the data
            if passes(error, cause):
                raise Unavailable("Redis", self.address, cause) from None
            raise AsoundError(f"Redis at {self.address}: {cause}") from None

    def stored_layout(self) -> Layout | None:
        with self.errors():
            stored = self.client.get(self.layout_key)
        if stored is None:
            return None
        if (found := msgspec.json.decode(stored)["format"]) > FORMAT:
            raise AsoundError(
                f"the state in Redis has format {found}, and this version reads up to {FORMAT}. "
                f"Upgrade asound-stream. {self.how_to_rebuild()}"
            )
        return msgspec.json.decode(stored, type=Layout)

    def refuse_eviction(self) -> None:
        with self.errors():
            try:
                policy = self.client.info("memory").get("maxmemory_policy", "")
            except exceptions.ResponseError:  # INFO is not allowed, or not known
                return
        if policy.startswith("allkeys"):
            raise AsoundError(
                f"Redis at {self.address} has maxmemory-policy {policy}, and would drop state when full; "
                "set it to noeviction"
            )

    def how_to_rebuild(self) -> str:
        return (
            f"To rebuild from the journal, stop the workers, then delete the keys {self.namespace}:* "
            "or give --redis an empty database, and start them again."
        )

    def layout(self) -> Layout:
        if (layout := self.stored_layout()) is None:
            raise AsoundError(
                f"Redis at {self.address} holds no namespace {self.namespace!r}; "
                "start `asound worker`, or check --namespace"
            )
        return layout

    def heads(self) -> list[Head | None]:
        """By shard; None for one that has committed nothing."""
        with self.errors():
            stored = self.client.mget([self.keys(shard).head for shard in range(self.layout().shards)])
        return [decode_head(each) for each in stored]

    def heads_if_any(self) -> list[Head]:
        return [head for head in self.heads() if head] if self.stored_layout() else []

    def scorer(self) -> str | None:
        """The one that the namespace was given, or that its first scorable event chose."""
        if (layout := self.stored_layout()) is None:
            return None
        chosen = (head.position.scorer for head in self.heads() if head)
        return layout.settings.scorer or next(filter(None, chosen), None)

    def status(self) -> dict[str, int]:
        heads = self.heads()
        counts = [head.counts() if head else dict.fromkeys(COUNTS, 0) for head in heads]
        offsets = [head.position.offset if head else 0 for head in heads]
        row = counts[offsets.index(min(offsets))]
        row |= {name: sum(each[name] for each in counts) for name in ("firing", "alerts")}
        unrelayed = max(0, row["alerts"] - sum(map(self.relayed, range(len(heads)))))
        return row | {"unrelayed": unrelayed, "journal_offset": min(offsets), "shards": len(heads)}

    def relayed(self, shard: int) -> int:
        """The number of the shard's last alert that is known to be on the alerts topic."""
        with self.errors():
            return int(self.client.get(self.keys(shard).relayed) or 0)

    def mark_relayed(self, shard: int, number: int) -> None:
        with self.errors():
            self.client.set(self.keys(shard).relayed, number)

    def alerts_after(self, shard: int, number: int, wait: float = 0) -> list[StoredAlert]:
        """The next page of a shard's alerts, waiting up to `wait` seconds for one."""
        keys = self.keys(shard)
        with self.errors():
            if wait:
                self.client.xread({keys.stream: f"{number}-0"}, count=1, block=int(wait * 1000))
            entries = self.client.xrange(keys.stream, f"{number + 1}-0", count=PAGE)
            bodies = self.client.hmget(keys.alerts, [each[b"id"] for _, each in entries]) if entries else []
        if None in bodies:
            raise Unavailable("Redis", self.address, f"{keys.alerts} lacks an alert that the stream lists")
        return [
            StoredAlert(number_at(place), decode_alert(body), int(fields[b"oldest"]))
            for (place, fields), body in zip(entries, bodies, strict=True)
        ]

    def snapshot(self, shard: int) -> tuple[Head | None, list[Alert], int]:
        """At one moment: a shard's head, its alerts in order, and how many before them are gone."""
        keys = self.keys(shard)
        with self.errors():
            read = self.client.pipeline().get(keys.head).xrange(keys.stream).hgetall(keys.alerts)
            head, entries, bodies = read.execute()
        ids = [fields[b"id"] for _, fields in entries]
        unlisted = bodies.keys() - set(ids)
        alerts = [decode_alert(bodies[id]) for id in (*ids, *unlisted) if id in bodies]
        return decode_head(head), alerts, number_at(entries[0][0]) - 1 if entries else 0

    def read_state(
        self, shard: int, pairs_of: Sequence[int], first_chunk: int = 0
    ) -> tuple[bytes | None, list[bytes], list[Pair]]:
        """A shard's head and stints, and some shards' firing pairs, all at one moment."""
        keys = self.keys(shard)
        with self.errors():
            read = self.client.pipeline().get(keys.head).lrange(keys.stints, first_chunk, -1)
            for each in pairs_of:
                read.hvals(self.keys(each).pairs)
            head, stints, *pairs = read.execute()
        return head, stints, [decode_pair(pair) for owned in pairs for pair in owned]

    def load_detector(self) -> "Detector":
        """Each shard holds all the stints, so take those of the one that is furthest on."""
        from asound_stream.detector import Detector

        offsets = [head.position.offset if head else 0 for head in self.heads()]
        furthest = offsets.index(max(offsets))
        stored, stints, pairs = self.read_state(furthest, range(len(offsets)))
        if (head := decode_head(stored)) is None:
            raise AsoundError(f"no worker has scored anything in the namespace {self.namespace!r} yet")
        # A shard that lags may still list entities that have since been forgotten or have expired.
        names = list({name for pair in pairs for name in (pair.a, pair.b)})
        with self.errors():
            degrees = self.client.hmget(self.keys(furthest).degrees, names) if names else []
        present = set(compress(names, degrees))
        pairs = [pair for pair in pairs if pair.a in present and pair.b in present]
        return Detector.restore(head.settings, head.progress, stints, pairs)


def number_at(place: bytes) -> int:
    return int(place.partition(b"-")[0])


def decode_head(stored: bytes | None) -> Head | None:
    return None if stored is None else msgspec.json.decode(stored, type=Head)


def passes(error: exceptions.RedisError, cause: str) -> bool:
    if isinstance(error, exceptions.AuthenticationError) or "CERTIFICATE_VERIFY_FAILED" in cause:
        return False
    away = exceptions.ConnectionError | exceptions.TimeoutError | exceptions.WatchError
    refusing_writes = exceptions.OutOfMemoryError | exceptions.ReadOnlyError | exceptions.ExecAbortError
    return isinstance(error, away | refusing_writes) or cause.startswith(("MISCONF", "NOREPLICAS", "BUSY"))
