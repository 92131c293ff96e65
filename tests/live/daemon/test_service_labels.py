"""Listeners and peers are in /metrics only on request."""
from tests.live.daemon.running import request, wait_for
from tools.lab.rig.network import Host, redis


def test_names_are_labels_only_by_the_setting(agent, sandbox):
    host = Host(sandbox)
    port = redis(host).port
    host.spawn("redis-cli", "-p", port, "-r", -1, "-i", 0.05, "PING")
    agent.configure(metrics={"names": "on"})
    agent.start()

    def scrape():
        return request(agent.socket, "/metrics")[1].decode()

    wait_for(lambda: f'stalldx_peer_response_seconds{{peer="127.0.0.1:{port} (redis' in scrape())
    assert f'stalldx_listener_requests_waiting{{listener="{port} (redis-server' in scrape()
    assert "on or off" in agent.reload(metrics={"names": "some"})
    assert agent.reload(metrics={"names": ""}) is None
    assert "redis" not in scrape() and "127.0.0.1" not in scrape()
    assert agent.status()["sockets"]["sampled"] is not None
