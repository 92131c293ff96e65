"""Records a three-tier service under the published workloads, and scores the agent on it."""
import argparse
import sys
import time
from pathlib import Path

from tools.lab.rig.sandbox import ROOT, Unavailable
from tools.lab.service.incidents import report_incidents
from tools.lab.service.record import Plan, record
from tools.lab.service.sweep import report_sweeps
from tools.lab.service.unasked import report_unasked
from tools.lab.service.workloads import WORKLOADS

EXPERIMENTS = [*WORKLOADS, "HOGS"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.lab.service", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument("--seconds", type=float, default=75, help="of each workload")
    parser.add_argument("--interval", type=float, default=0.2, help="in seconds; 0.04 or more")
    parser.add_argument("--repeats", type=int, default=5, help="further incidents of each cause")
    parser.add_argument("--unasked", action="store_true",
                        help="give the agent no log, and score its automatic objective")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", type=Path, metavar="DIR", help="only record, to a new directory")
    mode.add_argument("--evaluate", type=Path, metavar="DIR", help="only evaluate a recording")
    options = parser.parse_args()
    fresh = ROOT / "build" / time.strftime("lab-service-%Y%m%d-%H%M%S")
    directory = (options.record or options.evaluate or fresh).resolve()
    try:
        if not options.evaluate:
            plan = Plan(options.only, options.seconds, options.interval, options.repeats,
                        options.unasked)
            directory.mkdir(parents=True)
            print(f"recording for {plan.duration():.0f} s to {directory}", flush=True)
            record(plan, directory)
        if not options.record:
            if not any(directory.glob("*.csv.gz")):
                raise Unavailable(f"{directory} holds no recording")
            report_sweeps(directory)
            report_incidents(directory)
            report_unasked(directory)
    except (Unavailable, OSError, RuntimeError) as error:
        sys.exit(f"Error: {error}")


main()
