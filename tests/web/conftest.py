import pytest

from tests.web.served import System, replayed, served


@pytest.fixture(scope="module")
def api():
    with served(replayed()) as client:
        yield client


@pytest.fixture
def system():
    return System()


@pytest.fixture
def live(system):
    with served(system.view) as client:
        yield client
