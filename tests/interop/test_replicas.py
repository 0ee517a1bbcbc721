"""Three replicas behind HAProxy's round robin, so that each sees a third of every conversation."""

import json

import pytest

from common import web
from common.processes import wait_until
from common.prometheus import Prometheus
from harness.faults import assert_reported
from harness.gateways import Balancer
from harness.lookout import Lookout
from harness.paths import PEERS
from harness.peers import CLIENTS, SERVERS, exhaustive


def replica(processes, upstream, key="the key that all replicas of this test share"):
    return Lookout(processes, upstream, config=f'replicated = true\nhash_key = "{key}"\n')


def cluster(processes, upstream):
    replicas = [replica(processes, upstream) for _ in range(3)]
    return replicas, Balancer(processes, replicas)


@pytest.mark.parametrize("server", [exhaustive("everything"), "ts1", exhaustive("ts2"), exhaustive("py1"), "py2"])
def test_no_false_alarm_and_totals_add_up(processes, server_url, server):
    replicas, balancer = cluster(processes, server_url(server))
    prometheus = Prometheus(processes, [each.admin_port for each in replicas])
    clients = [client for client in CLIENTS.values() if client.eras & SERVERS[server].eras]
    for conversation in [client.start(processes, balancer.url) for client in clients]:
        conversation.output()

    sent = [balancer.requests_to(each) for each in replicas]
    assert all(sent)
    # A stream is counted when it ends, which the proxy learns a moment after its client has left.
    wait_until(lambda: [each.total("exchanges_total") for each in replicas] == sent, f"the replicas count {sent}")
    prometheus.catch_up()
    assert prometheus.value("sum(mcp_lookout_exchanges_total)") == sum(sent)
    assert prometheus.value("sum(mcp_lookout_tool_calls_total)") == 4 * len(clients)
    assert prometheus.value('sum(mcp_lookout_tool_calls_total{outcome="tool_error"})') == len(clients)
    assert_reported([violation for each in replicas for violation in each.stop()], set())
    assert prometheus.value('sum(last_over_time(mcp_lookout_violations_total{rule!~".*-unportable"}[5m]))') == 0


def test_session_hashes_match_given_a_shared_key(processes, server_url):
    replicas, balancer = cluster(processes, server_url("ts1"))
    stranger = replica(processes, server_url("ts1"), key="a key that no other replica was ever given")
    opened = web.post(balancer.url, {"id": 0, "method": "initialize", "params": web.HANDSHAKE})
    session = opened.headers["Mcp-Session-Id"]
    # A client's fault in that session, once on each proxy, makes each of them log its hash.
    for number, url in enumerate([balancer.url] * len(replicas) + [stranger.url], 1):
        web.post(url, {"id": number, "method": "ping"}, {"Mcp-Session-Id": session, "Accept": "application/json"})

    def logged_hash(lookout):
        (violation,) = lookout.stop()
        assert violation["rule"] == "accept-incomplete"
        assert session not in lookout.process.stdout
        return violation["session"]

    (shared,) = {logged_hash(each) for each in replicas}
    assert logged_hash(stranger) != shared


@pytest.mark.parametrize("server", ["ts1", "ts2"])
def test_a_rolling_restart_fails_no_short_request(processes, server_url, server):
    replicas, balancer = cluster(processes, server_url(server))
    client = processes.start("client", ["node", PEERS / "steady-client.mjs", balancer.url])

    def wait_for_calls(lookout):
        def busy():
            client.check_running()
            return lookout.total("tool_calls_total") >= 5

        wait_until(busy, "the replica serves calls")

    violations = []
    for each in replicas:
        wait_for_calls(each)
        violations += each.stop()
        each.start()
        balancer.wait_for(each)
        wait_for_calls(each)

    assert json.loads(client.stop())["failures"] == []
    violations += [violation for each in replicas for violation in each.stop()]
    # Whether a replica sees thirty unthrottled calls within ten seconds depends on the machine; it would be true.
    assert_reported([violation for violation in violations if violation["rule"] != "burst-unthrottled"], set())
