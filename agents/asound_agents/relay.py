"""The relay: from a shard's stored alerts to the alerts topic, at least once each."""

import time

import msgspec

from asound_agents import metrics
from asound_agents.waiting import patiently
from asound_stream.store.broker import Broker
from asound_stream.store.database import Database


async def relay_alerts(broker: Broker, database: Database, shard: int) -> None:
    """Relay the next page, waiting up to a second for there to be one."""
    relayed = await patiently(database.relayed, shard)
    if page := await patiently(database.alerts_after, shard, relayed, 1):
        messages = [(each.alert.id, msgspec.json.encode(each.alert)) for each in page]
        await patiently(broker.publish, "alerts", messages)
        await patiently(database.mark_relayed, shard, page[-1].number)
        for each in page:
            if each.oldest:
                metrics.ALERT_LATENCY.observe(time.time() - each.oldest / 1000)
