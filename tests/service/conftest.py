"""Each test runs on mocks, and again on real servers under `python -m tests.servers make test`."""

import os
import threading
import uuid

import confluent_kafka
import pytest
from fakeredis import TcpFakeServer

from tests.service.system import System


@pytest.fixture(scope="session")
def mock_servers():
    cluster = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics(timeout=30).brokers.values()
    store = TcpFakeServer(("127.0.0.1", 0))
    store.daemon_threads = True
    threading.Thread(target=store.serve_forever, daemon=True).start()
    yield f"{broker.host}:{broker.port}", f"redis://127.0.0.1:{store.server_address[1]}"
    store.shutdown()


@pytest.fixture(scope="session")
def real_servers():
    if "TEST_KAFKA" not in os.environ:
        stop = pytest.fail if os.environ.get("REQUIRE_REAL_SERVERS") else pytest.skip
        stop("needs real servers: python -m tests.servers make test")
    return os.environ["TEST_KAFKA"], os.environ["TEST_REDIS"]


@pytest.fixture(params=["mock", "real"])
def system(request, tmp_path):
    """A namespace of its own."""
    kafka, redis = request.getfixturevalue(f"{request.param}_servers")
    with System(kafka, redis, f"test-{uuid.uuid4().hex[:8]}", tmp_path) as system:
        yield system
