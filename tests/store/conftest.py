import fakeredis
import pytest

from asound_stream.store.database import Database


@pytest.fixture
def server():
    return fakeredis.FakeServer()


@pytest.fixture
def database(server):
    database = Database("redis://127.0.0.1", "asound")
    database.client = fakeredis.FakeRedis(server=server)
    return database
