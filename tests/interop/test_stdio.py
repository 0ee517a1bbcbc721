"""SDK clients start SDK servers through `mcp-lookout stdio`."""

from harness.faults import assert_reported, real_faults
from harness.lookout import Wrapped
from harness.peers import CLIENTS, PAIRS, SERVERS, TOURS, each

# The other servers differ from these only in their HTTP settings.
LOCAL = ("everything", "ts1", "ts2", "ts2-modern", "py1", "py2", "tour")
# Every client and every server at least once.
SAMPLE = [
    "ts1-to-everything",
    "py1-to-ts1",
    "ts2-legacy-to-ts2",
    "py2-modern-to-ts2-modern",
    "ts2-auto-to-py1",
    "py2-legacy-to-py2",
    "py2-auto-to-ts2",
    "tour-ts1-to-everything",
    "tour-py2-auto-to-tour",
]


@each([(client, server) for client, server in PAIRS + TOURS if server.name in LOCAL], SAMPLE)
def test_pair(processes, client, server):
    wrapped = Wrapped(processes, server.command("stdio"))
    direct, audited = (client.start_with(processes, command) for command in (server.command("stdio"), wrapped.command))
    assert audited.output() == direct.output()
    assert_reported(wrapped.violations(), real_faults(client.name, server.name))


@each([(CLIENTS["ts1"], SERVERS["py1"]), (CLIENTS["py2-auto"], SERVERS["ts2"])])
def test_a_banner_that_the_client_overlooks_is_reported(processes, client, server):
    wrapped = Wrapped(processes, ["sh", "-c", 'echo "Server ready"; exec "$@"', "sh", *server.command("stdio")])
    assert "close ok" in client.start_with(processes, wrapped.command).output()
    assert_reported(wrapped.violations(), {("stdout-polluted", "server")})
