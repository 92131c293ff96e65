"""The alert rules and the DaemonSet, without an agent."""
import yaml

from tests.conftest import ROOT
from tests.installation import PACKAGING, output, unit_settings


def test_promtool_accepts_the_rules_and_each_fires_when_it_should():
    assert "SUCCESS" in output("promtool", "check", "rules", PACKAGING / "fleet/alerts.yml")
    assert "SUCCESS" in output("promtool", "test", "rules",
                               ROOT / "tests/fixtures/fleet/alerts_test.yml")


def test_the_daemonset_agrees_with_the_unit_and_the_command_line(stalldx):
    _, daemonset = yaml.safe_load_all((PACKAGING / "fleet/daemonset.yaml").read_text())
    (container,) = daemonset["spec"]["template"]["spec"]["containers"]
    granted = {f"CAP_{name}" for name in container["securityContext"]["capabilities"]["add"]}
    assert granted >= set(unit_settings()["AmbientCapabilities"].split())
    usage = stalldx.run(*container["args"][:2], "help").stderr
    assert all(f"[{keyword} " in usage for keyword in container["args"][2::2])
