"""Outages under an objective."""
import time

from tools.drills.drill import Check, Drill, Meter, row
from tools.drills.judge import settle
from tools.drills.services import Site

LASTING_SECONDS = 4
ERRORS, HANG = ("with 500s", 500, 0.02), ("in a hang", 200, 100.0)


def expect_objective(drill: Drill, when: str, right: str) -> None:
    def look() -> list[Check]:
        answer, = drill.agent.ask("slo", "show", "web")
        return [Check("slo show", f"{right} {when}", answer["state"],
                      [] if answer["state"] == right else [f"it is not {right}"], answer)]

    # The first interval holds some of what came before.
    time.sleep(2)
    settle(drill, look, time.monotonic() + 2)


def expect_no_lapse(drill: Drill, when: str) -> None:
    since = time.time()
    time.sleep(LASTING_SECONDS)
    history = [each for each in drill.agent.ask("slo", "history", "web") if each["time"] > since]
    states = " ".join(each["state"] for each in history)
    lasts = len(history) >= LASTING_SECONDS - 1 and set(states.split()) == {"violating"}
    drill.checks.append(Check("slo history", f"it stays violating {when}", states,
                              [] if lasts else ["it does not"], history))


@row(12)
def errors_and_silence(drill: Drill) -> None:
    """Under an objective on nginx's log, the application fails fast, recovers, and then hangs."""
    site = Site(drill)
    drill.start_agent(f"[slo web]\nlog = {site.log}\nformat = json\ninterval = 1s\n"
                      f"threshold = {drill.random.randint(200, 400)}ms")
    # An agent that has just started does not yet know what is usual at any listener.
    outages = drill.variant([ERRORS, HANG], [ERRORS, HANG], [HANG])
    for when, status, seconds in outages:
        site.answer(200, 0.02)
        meter = Meter(site.successes)
        expect_objective(drill, "while it is healthy", "compliant")
        site.answer(status, seconds)
        usual = meter.rate()
        expect_objective(drill, when, "violating")
        expect_no_lapse(drill, when)
        drill.confirm_slowed(f"{when}, good answers", usual, meter.rate())
