from functools import cache

import pytest

from common.processes import Processes
from harness.peers import PAGED_SERVERS, SERVERS


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked `exhaustive`")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--all"):
        return
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("exhaustive")])
    items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


@pytest.fixture
def processes(tmp_path):
    """Starts programs that end with the test. Their output stays in pytest's temporary folder."""
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """Gives the endpoint of a server by its name. It starts on first use and is shared by all tests."""
    with Processes(tmp_path_factory.mktemp("servers")) as started:
        yield cache(lambda name: (SERVERS | PAGED_SERVERS)[name].serve(started))
