from functools import cache

import pytest

from common.processes import Processes
from harness.peers import SERVERS


@pytest.fixture
def processes(tmp_path):
    """Starts programs that end with the test. Their output stays in pytest's temporary folder."""
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """Gives the endpoint of a server in SERVERS by its name. It starts on first use and is shared by all tests."""
    with Processes(tmp_path_factory.mktemp("servers")) as started:
        yield cache(lambda name: SERVERS[name].serve(started))
