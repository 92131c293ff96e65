"""The fault lab: python3 -m tools.lab list | inject | try | record | soak (docs/lab.md)."""
import argparse
import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from tools.lab.catalogue import select
from tools.lab.corpus import CORPUS, replace_runs
from tools.lab.disturbance import adopt_orphans
from tools.lab.performance import injected
from tools.lab.recorder import Row, Watcher, record
from tools.lab.rig.sandbox import Sandbox, Unavailable
from tools.lab.soak import SHIFT_SECONDS, healthy_minute
from tools.lab.stage import Scenario

LONGEST_RECORDING_SECONDS = 4 * 3600


def recordings(scenarios: list[Scenario], intervals: list[str],
               options: argparse.Namespace) -> Iterator[tuple[Scenario, list[Row]]]:
    with Sandbox(LONGEST_RECORDING_SECONDS) as sandbox:
        watchers = [Watcher(sandbox, interval) for interval in intervals]
        adopt_orphans()
        # The victims must be polled on time while the CPUs are crowded.
        os.setpriority(os.PRIO_PROCESS, 0, -10)
        attempts = [(scenario, options.attempts) for scenario in scenarios]
        for scenario, attempts_left in attempts:
            started = time.monotonic()
            try:
                rows = record(scenario, watchers, options.baseline, options.seconds,
                              options.tolerate)
            except Unavailable as reason:
                print(f"{scenario.name}: skipped: {reason}", flush=True)
            except (OSError, RuntimeError) as error:
                outcome = "will retry" if attempts_left > 1 else "FAILED"
                print(f"{scenario.name}: {outcome}: {error}", flush=True)
                attempts += [(scenario, attempts_left - 1)] * (attempts_left > 1)
                options.failed |= attempts_left == 1
            else:
                print(f"{scenario.name}: {sum(row['label'] != 'normal' for row in rows)} of "
                      f"{len(rows)} rows faulty, {time.monotonic() - started:.0f} s", flush=True)
                yield scenario, rows


def list_scenarios(scenarios: list[Scenario], options: argparse.Namespace) -> None:
    for scenario in scenarios:
        print(scenario.name + ("  (set aside)" if scenario.set_aside else ""))


def inject(scenarios: list[Scenario], options: argparse.Namespace) -> None:
    with injected(scenarios[0], int(options.seconds) + 300):
        print(f"injecting {scenarios[0].name}", flush=True)
        time.sleep(options.seconds)


def try_out(scenarios: list[Scenario], options: argparse.Namespace) -> None:
    for _, rows in recordings(scenarios, [options.interval], options):
        for row in rows:
            shown = [f"{name}={row[name]}" for name in row if row[name] and (
                name.startswith("culprit_") or any(part in name for part in options.show))]
            print(f"  {'-' if row['unjudged'] == 'all' else row['label']:14}"
                  f" x{row['victim_slowdown']:7}", *shown)


def record_corpus(scenarios: list[Scenario], options: argparse.Namespace) -> None:
    chosen = [each for each in scenarios if each.set_aside == (options.part == "holdout")]
    for _, rows in recordings(chosen, options.intervals, options):
        replace_runs(options.corpus / options.part / f"{options.machine}.csv.gz", rows)


def record_soak(scenarios: list[Scenario], options: argparse.Namespace) -> None:
    options.seconds = options.baseline = SHIFT_SECONDS
    for number in range(options.first, options.first + options.minutes):
        for _, rows in recordings([healthy_minute(number)], ["1s"], options):
            replace_runs(CORPUS / "soak" / "host.csv.gz", rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tools.lab", description=__doc__)
    commands = parser.add_subparsers(required=True)
    listing = commands.add_parser("list", help="name the scenarios")
    listing.set_defaults(run=list_scenarios)
    injecting = commands.add_parser("inject", help="hold one scenario at its worst")
    injecting.set_defaults(run=inject, seconds=30)
    trying = commands.add_parser("try", help="play scenarios and print the labelled rows")
    trying.set_defaults(run=try_out, seconds=1.6, baseline=1.5, attempts=1, tolerate=math.inf)
    trying.add_argument("--interval", default="500ms")
    trying.add_argument("--show", type=lambda text: text.split(","), default=[],
                        help="print the features whose names contain one of these")
    recording = commands.add_parser("record", help="record scenarios into the corpus")
    recording.set_defaults(run=record_corpus, seconds=2.5, baseline=2.0)
    recording.add_argument("part", choices=["train", "holdout"])
    recording.add_argument("--intervals", type=lambda text: text.split(","), default="1s,100ms")
    recording.add_argument("--corpus", type=Path, default=CORPUS)
    recording.add_argument("--machine", default="host")
    soaking = commands.add_parser("soak", help="record mixed healthy load, to count false alarms")
    soaking.set_defaults(run=record_soak, scenarios=[])
    soaking.add_argument("--minutes", type=int, default=30)
    soaking.add_argument("--first", type=int, default=0, help="the minute to go on from")
    for command in injecting, trying, recording:
        command.add_argument("--seconds", type=float, default=command.get_default("seconds"),
                             help="how long each intensity lasts")
    for command in trying, recording:
        command.add_argument("--baseline", type=float, default=command.get_default("baseline"))
    for command in recording, soaking:
        command.add_argument("--attempts", type=int, default=3)
        command.add_argument("--tolerate", type=float, default=0.04,
                             help="the share of a CPU that other processes may use meanwhile")
    for command in listing, injecting, trying, recording:
        command.add_argument("scenarios", nargs="*", help="names, shell patterns or faults")
    options = parser.parse_args(namespace=argparse.Namespace(failed=False))
    scenarios = select(*options.scenarios)
    if not scenarios:
        parser.error("no such scenario; see the list command")
    try:
        options.run(scenarios, options)
    except Unavailable as reason:
        parser.exit(1, f"cannot run here: {reason}\n")
    return int(options.failed)


if __name__ == "__main__":
    sys.exit(main())
