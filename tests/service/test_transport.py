"""What the agents rely on Faust for. Run these before moving its pin."""

import asyncio

import pytest
from asound_agents.fetches import Pace
from asound_agents.transport import App
from confluent_kafka.admin import AdminClient, NewPartitions

from asound_stream.store.broker import Kafka


class Done(Exception):
    pass


class Recorder:
    """Resumes at 10, rewinds to 5 on reaching 3,000, and fails on reaching it again."""

    def __init__(self):
        self.resume_at = 10
        self.fetches = []

    async def resume(self, partition):
        return self.resume_at

    async def handle(self, fetch):
        self.fetches.append(fetch)
        await asyncio.sleep(0.01)  # lets the queue fill
        if fetch.end == 3000 and self.resume_at == 5:
            raise Done
        if fetch.end == 3000:
            self.resume_at = 5
            self.app.rewind()


class Silent:
    async def resume(self, partition):
        return 0


def test_whole_fetches_come_in_order_from_the_chosen_offset_until_a_failure_stops_the_app(system):
    values = [None if offset == 20 else b"\xff%999d" % offset for offset in range(3000)]
    system.publish(values)
    recorder = Recorder()

    async def consume():
        recorder.app = App(system.namespace, f"{system.namespace}.events", Kafka(system.kafka), recorder, 0)
        with pytest.raises(Done):
            await recorder.app.work()
        committed = await recorder.app.committed(0)
        await recorder.app.stop()
        return committed

    assert asyncio.run(consume()) is None
    assert [each.value for fetch in recorder.fetches for each in fetch.messages] == values[10:] + values[5:]
    assert len(recorder.fetches) < 100


def test_fetches_are_gathered_up_to_a_limit_while_the_agent_is_busy(system):
    sizes = []

    class Slow(Silent):
        async def handle(self, fetch):
            sizes.append(len(fetch.messages))
            for count in range(2, 6) if len(sizes) == 1 else ():
                await asyncio.to_thread(system.publish, [bytes(1000)])
                while app.cursors[0].fetched < count:
                    await asyncio.sleep(0.01)
            if fetch.end == 5:
                raise Done

    async def consume():
        nonlocal app
        app = App(system.namespace, f"{system.namespace}.events", Kafka(system.kafka), Slow(), 0, Pace(2500))
        with pytest.raises(Done):
            await app.work()
        await app.stop()

    app = None
    system.publish([b"first"])
    asyncio.run(asyncio.wait_for(consume(), 120))
    assert sizes == [1, 3, 1]


@pytest.mark.parametrize("system", ["real"], indirect=True)
def test_a_member_that_reads_nothing_still_learns_of_partitions(system):
    """With the client's default, a standby that joined on stale metadata waits five minutes to take over."""
    topic, admin = f"{system.namespace}.events", AdminClient({"bootstrap.servers": system.kafka})
    system.create_topic("events")

    async def stand_by():
        app = App(system.namespace, topic, Kafka(system.kafka), Silent(), only_partition=1)
        await app.start()
        while not app.joined:
            await asyncio.sleep(0.1)
        assert app.partitions() == set()
        admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
        while app.partitions() != {1}:
            await asyncio.sleep(0.1)
        await app.stop()

    asyncio.run(asyncio.wait_for(stand_by(), 120))
