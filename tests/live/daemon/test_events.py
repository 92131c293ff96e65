"""An event is over within one sample, and must still reach whoever is on call."""
from tests.live.daemon.running import wait_for
from tests.live.daemon.test_incidents import record_hook_calls
from tests.live.watching import available
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.sandbox import MIB

KILLS = 'stalldx_fault_events_total{fault="oom_kill"}'


def test_one_oom_kill_reaches_the_hook_and_the_metrics(agent, sandbox):
    pod = available(Cgroup, sandbox, "pod", "memory")
    pod.limit_memory(32 * MIB)
    calls = record_hook_calls(agent)
    agent.start()
    agent.wait_for_samples(1)
    before = agent.metrics()[KILLS]
    hog = sandbox.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=200M", cgroup=pod)

    def ours():
        return [call for call in calls() if pod.name in (call["where"] or "")]
    wait_for(ours)
    [call] = ours()
    assert (call["event"], call["cause"]) == ("open", "oom_kill")
    assert call["findings"][0]["victims"][0]["pid"] == hog.pid
    assert agent.metrics()[KILLS] > before
