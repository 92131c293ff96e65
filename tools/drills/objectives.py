"""Outages under an objective."""
import time

from tools.drills.drill import Check, Drill, Meter, row
from tools.drills.judge import settle
from tools.drills.services import Site


def expect_objective(drill: Drill, when: str, right: str) -> None:
    def look() -> list[Check]:
        answer, = drill.agent.ask("slo", "show", "web")
        return [Check("slo show", f"{right} {when}", answer["state"],
                      [] if answer["state"] == right else [f"it is not {right}"], answer)]

    # The first interval holds some of what came before.
    time.sleep(2)
    settle(drill, look, time.monotonic() + 2)


@row(12)
def errors_and_silence(drill: Drill) -> None:
    """Under an objective on nginx's log, the application fails fast, recovers, and then hangs."""
    site = Site(drill)
    drill.start_agent(f"[slo web]\nlog = {site.log}\nformat = json\ninterval = 1s\n"
                      f"threshold = {drill.random.randint(200, 400)}ms")
    for when, status, seconds in ("with 500s", 500, 0.02), ("in a hang", 200, 100):
        site.answer(200, 0.02)
        meter = Meter(site.successes)
        expect_objective(drill, "while it is healthy", "compliant")
        site.answer(status, seconds)
        usual = meter.rate()
        expect_objective(drill, when, "violating")
        drill.confirm_slowed(f"{when}, good answers", usual, meter.rate())
