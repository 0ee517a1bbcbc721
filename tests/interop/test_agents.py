"""Agent frameworks connect several times, list and call. They draw no false alarm, and show as getting through."""

from urllib.request import Request

from common import web
from common.processes import wait_until
from harness.faults import assert_reported, real_faults
from harness.lookout import Lookout
from harness.peers import AGENTS, PAGED_SERVERS, SERVERS, each
from harness.reports import report, steps

# More than the failures in a row that make a client stuck, in case a step of each connection is mistaken for one.
CONNECTIONS = 4
# With and without sessions. The first two speak only the legacy era, and the paged ones both.
USUAL = [SERVERS["ts1"], SERVERS["py1-stateless"], *PAGED_SERVERS.values()]
FURTHER = [SERVERS[name] for name in ("ts2", "py1", "py2", "py2-json-stateless")]
SAMPLE = [f"{agent.name}-to-{server.name}" for agent in AGENTS for server in USUAL]


def impatient(processes, url, milliseconds):
    return Lookout(processes, url, config=f'[rules.pagination-abandoned]\nafter = "{milliseconds}ms"')


def abandon_a_list(lookout):
    """Reads only the first page, and returns when that has been reported."""
    opened = web.post(lookout.url, {"id": 0, "method": "initialize", "params": web.HANDSHAKE})
    session = {name: value for name, value in opened.headers.items() if name.lower() == "mcp-session-id"}
    web.post(lookout.url, {"method": "notifications/initialized"}, session)
    assert "nextCursor" in web.post(lookout.url, {"id": 1, "method": "tools/list"}, session).text
    wait_until(lambda: lookout.total("violations_total", rule="pagination-abandoned"), "the list counts as abandoned")


@each([(agent, server) for server in USUAL + FURTHER for agent in AGENTS], SAMPLE)
def test_agent(processes, server_url, client, server):
    url = server_url(server.name)
    lookout = impatient(processes, url, 2000)
    output = processes.start(client.name, client.command(lookout.url, CONNECTIONS)).output()
    assert output.splitlines() == ["add,boom,divide,slow,stats 5"] * CONNECTIONS
    lookout.assert_total(CONNECTIONS, "tool_calls_total", outcome="ok")
    if server.name in PAGED_SERVERS:
        # Once a more patient proxy has reported a later list, the agent's own lists are overdue too.
        abandon_a_list(impatient(processes, url, 2500))

    checklist = report(processes, "report", lookout.admin_url)
    assert_reported(lookout.stop(), real_faults(client.name, server.name))
    table = steps(checklist)
    assert {state for row in table.values() for state in row.values()} <= {"passed", "not_seen"}, table
    callers = [name for name, row in table.items() if row["list"] == row["call"] == "passed"]
    assert callers and "unknown" not in callers, table


def test_no_agent_is_taken_for_one_that_never_came_back(processes, server_url):
    """Such findings are held for a while, which is longer than an agent's conversation lasts."""
    url = server_url("ts1")
    lookouts = [Lookout(processes, url) for _ in AGENTS]
    for agent, lookout in zip(AGENTS, lookouts, strict=True):
        processes.start(agent.name, agent.command(lookout.url, 1)).output()

    # Once another proxy has reported a later client that really left, all that was held before is due.
    witness = Lookout(processes, url)
    assert web.send(Request(witness.url, headers={"Accept": "text/event-stream"})).status == 400
    wait_until(lambda: witness.total("violations_total", rule="transport-mismatch"), "the client counts as gone")
    for agent, lookout in zip(AGENTS, lookouts, strict=True):
        assert_reported(lookout.stop(), real_faults(agent.name, "ts1"))
